import pytest

from revtide.settings.secrets import read_secret


@pytest.mark.parametrize("saved", [b"s3 cret", b"s3 cret \r\n", b"\xef\xbb\xbfs3 cret\n \n", b"\n\ts3 cret"])
def test_a_secrets_file_reads_the_same_however_it_was_saved(saved, tmp_path):
    (file := tmp_path / "token").write_bytes(saved)
    assert read_secret(None, file) == "s3 cret"
