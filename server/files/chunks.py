"""A file's bytes in the database, a chunk to a transaction, so that none is large and none waits long."""

import hashlib
import io
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING

from sqlalchemy import delete, insert, select, update
from sqlalchemy.orm import Session

from server.errors import NotFound, Unavailable
from server.store.database import Database
from server.store.disk import give_back, require_room
from server.store.models import FileChunk, ReleasedFile

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# Part of the stored format: a byte's chunk is found by dividing by this.
CHUNK_BYTES = 2**20
_DELETED_AT_ONCE = 8
GONE = "The file was removed or added again meanwhile."


def write_chunks(
    database: Database, key: str, file: IO[bytes], advance: Callable[[int], object]
) -> tuple[int, str]:
    """Returns the size and the SHA-256 of what was written."""
    digest, size = hashlib.sha256(), 0
    for position, data in enumerate(iter(lambda: file.read(CHUNK_BYTES), b"")):
        # Something else may be filling the disk too.
        require_room(database, len(data))
        with _yielding_write(database) as session:
            if not session.get(ReleasedFile, key):
                raise NotFound(GONE)
            session.execute(insert(FileChunk).values(file_key=key, position=position, data=data))
        digest.update(data)
        size += len(data)
        advance(len(data))
    return size, digest.hexdigest()


def discard(database: Database, key: str) -> None:
    """Hide a file, and then delete it. If this is interrupted, the file stays listed as unfinished."""
    own = FileChunk.file_key == key
    some = FileChunk.position.in_(select(FileChunk.position).where(own).limit(_DELETED_AT_ONCE))
    while True:
        with _yielding_write(database) as session:
            session.execute(update(ReleasedFile).filter_by(key=key).values(added_at=None))
            if not session.connection().execute(delete(FileChunk).where(own, some)).rowcount:
                session.execute(delete(ReleasedFile).filter_by(key=key))
                break
    # The file is gone in any case, and the database uses its room again.
    with suppress(Unavailable):
        give_back(database)


@contextmanager
def _yielding_write(database: Database) -> Iterator[Session]:
    with database.write(changes_boards=False) as session:
        began = time.perf_counter()
        yield session
    # SQLite's writers poll for the lock, and would never find it free if it were taken again at once.
    time.sleep(time.perf_counter() - began)


class ChunkReader(io.RawIOBase):
    """It holds a connection only while it fetches a chunk, however slowly it is read."""

    def __init__(self, database: Database, file: ReleasedFile) -> None:
        self._database, self._key, self._size = database, file.key, file.size
        self._offset = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._offset = offset + (0, self._offset, self._size)[whence]
        return self._offset

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if self._offset >= self._size:
            return 0
        position, start = divmod(self._offset, CHUNK_BYTES)
        with self._database.read() as session:
            chunk = session.scalar(select(FileChunk.data).filter_by(file_key=self._key, position=position))
        if chunk is None:
            raise NotFound(GONE)
        room = memoryview(buffer)
        data = chunk[start : start + len(room)]
        room[: len(data)] = data
        self._offset += len(data)
        return len(data)
