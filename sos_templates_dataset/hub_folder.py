"""The dataset repo's generated parts. datasets 4 runs no loading script, so the repo is JSONL and a card."""

from pathlib import Path

from huggingface_hub import DatasetCard

from sos_core.files import write_atomically
from sos_core.provenance import content_hash
from sos_core.tables import write_table
from sos_templates_dataset.configs import CONFIGS, config_rows


def write_hub_folder(folder: Path) -> None:
    """Write each config's rows, and list the configs in the card that is already there."""
    card = DatasetCard.load(folder / "README.md")
    card.data["configs"] = []
    for name, description in CONFIGS.items():
        rows = config_rows(name)
        write_table(folder / f"{name}.jsonl", rows)
        # The hash changes the cache key, so an edited file never loads from a stale cache.
        config = {"config_name": name, "description": f"{description} ({content_hash(rows)})"}
        card.data["configs"].append({**config, "data_files": [{"split": "test", "path": f"{name}.jsonl"}]})
    write_atomically(folder / "README.md", str(card))
