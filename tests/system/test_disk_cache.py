import shutil
import subprocess
import sys
from pathlib import Path

import tokbuild


def test_the_digest_of_the_code_follows_any_module_at_any_depth(tmp_path):
    package = tmp_path / "tokbuild"
    shutil.copytree(tokbuild.__path__[0], package, ignore=shutil.ignore_patterns("__pycache__"))
    program = "from tokbuild.system.disk_cache import code_digest; print(code_digest())"
    seen = set()

    def is_new():
        digest = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path)
        return digest not in seen and not seen.add(digest)

    assert is_new() and not is_new()
    deep = Path(package, "count", "a", "b", "deep.py")
    deep.parent.mkdir(parents=True)
    deep.write_text("x = 1")
    assert is_new()
    deep.write_text("x = 2")
    assert is_new()
    deep.rename(package / "deep.py")
    assert is_new()
