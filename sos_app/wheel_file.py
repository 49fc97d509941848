"""The built wheel, and the copy of it that is published."""

import email
import hashlib
import io
import re
import zipfile
from base64 import urlsafe_b64encode
from dataclasses import dataclass
from pathlib import Path

from sos_core.errors import InputError, first_line

_PUBLISHED_AS = "sos_app/published_as.py"


@dataclass(frozen=True)
class Wheel:
    files: dict[str, bytes]
    info_folder: str

    @classmethod
    def read(cls, path: Path) -> "Wheel":
        try:
            if not re.fullmatch(r"sos_bias-[\w.+-]+\.whl", path.name):
                raise ValueError("its name is not sos_bias-VERSION-….whl")
            with zipfile.ZipFile(path) as archive:
                files = {entry.filename: archive.read(entry) for entry in archive.infolist() if not entry.is_dir()}
            [metadata] = [name for name in files if name.endswith(".dist-info/METADATA")]
            if _PUBLISHED_AS not in files:
                raise ValueError("it is of an earlier release")
        except (OSError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(
                f"{path} is not an sos-bias wheel ({first_line(error)}). Build one with `python -m build`."
            ) from error
        return cls(files, metadata.removesuffix("/METADATA"))

    def demo_requirements(self) -> list[str]:
        needs = email.message_from_bytes(self.files[f"{self.info_folder}/METADATA"]).get_all("Requires-Dist", [])
        with_the_demo = [need.removesuffix('; extra == "demo"') for need in needs]
        return [need for need in with_the_demo if "extra ==" not in need]

    def published_under(self, namespace: str) -> bytes:
        """A wheel that knows its namespace. It holds no dates, so that building again changes no byte of it."""
        record = f"{self.info_folder}/RECORD"
        files = {name: data for name, data in sorted(self.files.items()) if name != record}
        files[_PUBLISHED_AS] = re.sub(
            rb"(?m)^NAMESPACE\b.*$", f"NAMESPACE = {namespace!r}".encode(), files[_PUBLISHED_AS]
        )
        rows = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
        files[record] = f"{''.join(rows)}{record},,\n".encode()
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, data in files.items():
                entry = zipfile.ZipInfo(name)
                entry.external_attr = 0o100644 << 16
                archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
        return packed.getvalue()


def _digest(data: bytes) -> str:
    return urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
