from tests.docs import examples


def block(language):
    return examples("docs/simgrid.md", language)[0]


def test_example_prints_and_writes_what_the_page_shows(child):
    done = child.python("-c", block("python"))
    report = [line for line in done.stderr.splitlines(keepends=True) if line.startswith("[carbonplug]")]
    assert done.stdout + "".join(report) == block("text"), done.stderr
    assert (child.folder / "carbon.csv").read_text() == block("csv")
