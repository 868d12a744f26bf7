"""A worker that does as its job says, and answers with its process id."""

import os
import re
import time
from pathlib import Path

from searchwell.document import Document
from searchwell.extract.worker import serve


def work(job):
    match job.payload.body:
        case b"hang":
            Path(job.payload.url).write_text(str(os.getpid()))
            re.match("(a+)+b", "a" * 99)  # in native code, holding the interpreter's lock
        case b"crash":
            os._exit(1)
        case b"swell":
            held = b"x" * 200_000_000
            time.sleep(len(held))
        case b"print":
            print("noise", flush=True)
            os.write(1, b"noise")
        case b"environment":
            return Document("", " ".join(os.environ))
    return Document("", str(os.getpid()))


if __name__ == "__main__":
    serve(work)
