"""A script that tidies a project and keeps a database."""

import fcntl
import mmap
import os
import shutil
import sqlite3
import tempfile
from pathlib import Path

Path("src/deep").mkdir(parents=True)
file = Path("src/deep/a.txt")
file.write_text("text" * 100)
file.chmod(0o755)
file.touch()
Path("src/link").symlink_to("deep/a.txt")
os.link(file, "hard")
os.mkfifo("fifo")
os.setxattr(file, "user.tag", b"1")
shutil.copytree("src", "copy", symlinks=True)
assert os.listxattr("copy/deep/a.txt") == ["user.tag"]
os.removexattr(file, "user.tag")
assert Path("copy/link").resolve().read_text() == file.read_text()
assert os.access(file, os.X_OK) and shutil.which("sh") and shutil.disk_usage(".").total
shutil.chown(file, os.getuid())
os.lchown("src/link", -1, os.getgid())
shutil.move("copy", "moved")
shutil.rmtree("moved")
os.truncate(file, 200)
assert os.umask(0o027) >= 0 and os.umask(0o022) == 0o027
with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile(dir=folder) as scratch:
    descriptor = scratch.fileno()
    os.posix_fallocate(descriptor, 0, 4096)
    os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_SEQUENTIAL)
    os.writev(descriptor, [b"a", b"b"])
    os.pwritev(descriptor, [b"c"], 2)
    scratch.seek(0)
    assert os.readv(descriptor, [bytearray(1)]) == os.preadv(descriptor, [bytearray(1)], 1) == 1
    fcntl.flock(scratch, fcntl.LOCK_EX)
    fcntl.lockf(scratch, fcntl.LOCK_EX)
    os.fchmod(descriptor, 0o600)
    os.fstatvfs(descriptor)
    os.fsync(descriptor)
    os.close(os.dup(descriptor))
    os.dup2(descriptor, 50, inheritable=False)
    os.set_inheritable(descriptor, True)
    with mmap.mmap(descriptor, 0) as mapped:
        mapped.resize(8192)
        mapped.madvise(mmap.MADV_SEQUENTIAL)
        mapped.flush()
with sqlite3.connect("data.db") as database:
    database.executescript("pragma journal_mode=wal; create table t(a); insert into t values (1)")
os.rename("hard", "firm", src_dir_fd=os.open(".", os.O_RDONLY))
os.chdir("src")
assert Path.cwd().name == "src"
print("done")
