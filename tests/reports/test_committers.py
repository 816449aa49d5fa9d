import pytest

from revtide.reports.sheets import MAX_BYTES, read_committers
from revtide.support.errors import RevtideError

SAVED = {
    "plain": b"alice\nbob-x\n",
    "notepad": b"\xef\xbb\xbfAlice\r\n\r\n  BOB-X  \r\n",
    "old mac": b"alice\rbob-x",
    "comments": b"# PMC, and others\n@alice  # chair, since 2020\n#carol\nbob-x #new\n",
    "one line": b"alice, @bob-x\n",
    "bullets": b"Committers:\n- @alice\n* bob-x\n",
    "profiles": b"https://github.com/alice/\nBob Example (@bob-x)\n",
    "one column": b'"Login"\n"alice"\n"bob-x"\n',
    "trailing commas": b"alice,,\n,,\nbob-x,,\n",
    "roster": b'Username,Name,GitHub ID\nal,"Example, Alice",alice\nbx,Bob,bob-x\ncy,Cy,\ndi,Di,n/a\n',
    "numbered": b"#,name,login\n1,Alice #1,alice\n2,Bob,bob-x\n",
    "excel in europe": b"sep=;\r\nOur team;\r\n;\r\nName;GitHub login\r\nZo\xe9;alice\r\nB, Jr;bob-x\r\n",
    "tabs": b"login\temail\nalice\ta@example.org\nbob-x\tb@example.org\n",
}


@pytest.fixture
def read(tmp_path):
    def saved(content):
        (tmp_path / "committers").write_bytes(content)
        return read_committers(tmp_path / "committers")

    return saved


@pytest.mark.parametrize("form", SAVED)
def test_file_as_people_save_it_gives_the_same_logins(read, form):
    assert read(SAVED[form]) == {"alice", "bob-x"}


def test_login_that_looks_like_a_heading_does_not_swallow_those_above_it(read):
    assert read(b"alice\nuser\nbob\n") == {"alice", "user", "bob"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"# nobody yet\n", "holds no login"),
        (b"alice\n\nBob Example\n", "line 3: 'Bob Example' is not a GitHub login"),
        (b"alice\nbob@example.org\n", "line 2"),
        (b"al,alice\nbx,bob-x\n", "several columns: write 'login' above"),
        ("alice\n".encode("utf-16"), "not UTF-8"),
        (b"a" * 200_000, "field larger"),
        (b"a\n" * (MAX_BYTES // 2 + 1), "larger than 1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_file_that_could_be_misread_is_refused_with_the_cause(read, content, message):
    with pytest.raises(RevtideError, match=message):
        read(content)
