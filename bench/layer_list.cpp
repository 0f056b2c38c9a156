#include "layer_list.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <set>
#include <sstream>

#include "errors.h"
#include "notation.h"

namespace bench {
namespace {

struct Entry {
    std::string name; // empty if the line starts with no CLASS/NAME
    std::string text; // its words one space apart
};

bool is_class_and_name(const std::string &word) {
    const size_t slash = word.find('/');
    return slash != std::string::npos && slash > 0 && slash + 1 < word.size();
}

std::string lower_case(std::string text) {
    for (char &c : text)
        if (c >= 'A' && c <= 'Z')
            c = static_cast<char>(c - 'A' + 'a');
    return text;
}

// A line ends with LF, CRLF or CR.
std::vector<std::string> split_lines(const std::string &contents) {
    std::vector<std::string> lines;
    for (size_t start = 0; start < contents.size();) {
        const size_t end = std::min(contents.find_first_of("\r\n", start), contents.size());
        lines.push_back(contents.substr(start, end - start));
        start = end + (contents.compare(end, 2, "\r\n") == 0 ? 2 : 1);
    }
    return lines;
}

bool starts_with(const std::string &text, const std::string &prefix) {
    return text.compare(0, prefix.size(), prefix) == 0;
}

// Without its comment or a byte-order mark, which joined files have on any line.
std::string bare_line(const std::string &line) {
    if (starts_with(line, "\xFF\xFE") || starts_with(line, "\xFE\xFF") ||
        line.find('\0') != std::string::npos)
        throw BadInput("is UTF-16 or is not text; save it as plain text in UTF-8");
    const std::string mark = NOTATION_BYTE_ORDER_MARK;
    const std::string unmarked = line.substr(starts_with(line, mark) ? mark.size() : 0);
    return unmarked.substr(0, unmarked.find('#'));
}

// Only NAME keeps its letter case, since the summaries group layers by CLASS.
Entry split_entry(const std::string &bare) {
    Entry entry;
    std::istringstream words(bare);
    std::string word;
    for (bool first = true; words >> word; first = false) {
        if (std::any_of(word.begin(), word.end(), [](unsigned char c) { return std::iscntrl(c); }))
            throw BadInput("expected plain text, found a control character");
        if (first && is_class_and_name(word))
            entry.name = lower_case(word.substr(0, word.find('/'))) + word.substr(word.find('/'));
        else
            entry.text += (entry.text.empty() ? "" : " ") + lower_case(word);
    }
    return entry;
}

std::string read_file(const std::string &path) {
    constexpr size_t largest_list = size_t{16} << 20;
    const std::unique_ptr<FILE, int (*)(FILE *)> file(std::fopen(path.c_str(), "rb"), std::fclose);
    if (!file)
        throw BadInput(path + ": " + std::strerror(errno));
    std::string contents;
    std::array<char, 4096> chunk{};
    while (const size_t count = std::fread(chunk.data(), 1, chunk.size(), file.get())) {
        contents.append(chunk.data(), count);
        if (contents.size() > largest_list)
            throw BadInput(path + ": expected a list of layers, of at most 16 MiB");
    }
    if (std::ferror(file.get()) != 0)
        throw BadInput(path + ": " + std::strerror(errno));
    return contents;
}

} // namespace

std::vector<Layer> parse_layer_list(const std::string &source, const std::string &contents) {
    std::vector<Layer> layers;
    std::set<std::string> names;
    size_t number = 0;
    for (const std::string &line : split_lines(contents)) {
        number++;
        try {
            const Entry entry = split_entry(bare_line(line));
            if (entry.name.empty() && entry.text.empty())
                continue;
            if (entry.name.empty() || entry.text.empty())
                throw BadInput("expected CLASS/NAME, then the layer");
            if (!names.insert(entry.name).second)
                throw BadInput(entry.name + " is listed twice");
            layers.push_back(parse_layer(entry.name, entry.text));
        } catch (const BadInput &error) {
            throw BadInput(source + ":" + std::to_string(number) + ": " + error.what());
        }
    }
    if (layers.empty())
        throw BadInput(source + ": expected at least one layer");
    return layers;
}

std::vector<Layer> read_layer_list(const std::string &path) {
    return parse_layer_list(path, read_file(path));
}

Layer parse_layer_argument(const std::string &argument, const std::string &default_name) {
    try {
        std::string joined;
        for (const std::string &line : split_lines(argument))
            joined += bare_line(line) + " ";
        const Entry entry = split_entry(joined);
        return parse_layer(entry.name.empty() ? default_name : entry.name, entry.text);
    } catch (const BadInput &error) {
        throw BadInput(std::string("--layer: ") + error.what());
    }
}

} // namespace bench
