"""No two of the library's files call each other, and the layers do without the networks."""

import os
import re
import subprocess
from graphlib import TopologicalSorter
from pathlib import Path

OBJECTS = Path(os.environ["PADFUSE"]).parent.parent / "src"


def symbols(path, option):
    listing = subprocess.run(["nm", "-g", option, path], capture_output=True, text=True, check=True)
    return set(re.findall(r" \w (\w+)", listing.stdout))


def test_the_calls_between_files_have_no_circle():
    objects = sorted(OBJECTS.glob("libpadfuse*.p/*.o"))
    homes = {name: path for path in objects for name in symbols(path, "--defined-only")}
    assert "padfuse_run" in homes
    callees = {
        path: {homes[name] for name in symbols(path, "--undefined-only") if name in homes}
        for path in objects
    }
    assert any(callees.values())
    TopologicalSorter(callees).prepare()  # raises an error that lists the circle


def test_a_program_without_a_network_links_none_of_their_code():
    objects = [*OBJECTS.glob("libpadfuse*.p/network_*.o"), *OBJECTS.glob("*.p/stream_*.o")]
    of_networks = {name for path in objects for name in symbols(path, "--defined-only")}
    assert {"padfuse_network_run", "pf_network_kernels_of"} <= of_networks
    program = symbols(OBJECTS.parent / "tests" / "header" / "layers_alone", "--defined-only")
    assert "padfuse_run" in program
    assert program & of_networks == set()
