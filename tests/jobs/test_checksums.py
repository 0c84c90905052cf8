import hashlib
import os
import time

from fnngen.jobs import checksums


def test_checksum_is_cached_until_file_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checksums, "MIN_AGE_SECONDS", 0.02)
    reads = []
    file_digest = hashlib.file_digest
    monkeypatch.setattr(
        hashlib, "file_digest", lambda *arguments: reads.append(1) or file_digest(*arguments)
    )
    for write_count, content in enumerate((b"first", b"other"), start=1):
        (file := tmp_path / "a.bed").write_bytes(content)  # the same inode, size and mtime
        os.utime(file, (0, 0))
        time.sleep(0.05)
        for _ in range(2):
            assert checksums.compute_checksum(file) == hashlib.sha256(content).hexdigest()
        assert len(reads) == write_count
