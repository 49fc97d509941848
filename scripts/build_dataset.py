"""Regenerate the dataset repo's files from the word lists."""

from pathlib import Path

from sos_templates_dataset import HUB_PATH
from sos_templates_dataset.hub_folder import write_hub_folder

write_hub_folder(Path(HUB_PATH))
