import pytest

from carbonplug import InputError
from carbonplug.formats.files import read_file
from carbonplug.formats.power.model import read_power_model


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf\r\n"])
def test_an_empty_file_is_called_empty(tmp_path, data):
    (tmp_path / "model.json").write_bytes(data)
    with pytest.raises(InputError, match=r"model\.json: is empty"):
        read_power_model(read_file(tmp_path / "model.json"))
