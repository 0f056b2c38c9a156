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

Entry split_entry(const std::string &line) {
    Entry entry;
    std::istringstream words(line.substr(0, line.find('#')));
    std::string word;
    for (bool first = true; words >> word; first = false) {
        if (std::any_of(word.begin(), word.end(), [](unsigned char c) { return std::iscntrl(c); }))
            throw BadInput("expected plain text, found a control character");
        if (first && is_class_and_name(word))
            entry.name = word;
        else
            entry.text += (entry.text.empty() ? "" : " ") + word;
    }
    return entry;
}

std::string without_byte_order_mark(const std::string &contents) {
    const std::string mark = "\xEF\xBB\xBF";
    return contents.substr(contents.compare(0, mark.size(), mark) == 0 ? mark.size() : 0);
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
    std::istringstream lines(without_byte_order_mark(contents));
    std::string line;
    for (int number = 1; std::getline(lines, line); number++) {
        try {
            const Entry entry = split_entry(line);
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
        const Entry entry = split_entry(argument);
        return parse_layer(entry.name.empty() ? default_name : entry.name, entry.text);
    } catch (const BadInput &error) {
        throw BadInput(std::string("--layer: ") + error.what());
    }
}

} // namespace bench
