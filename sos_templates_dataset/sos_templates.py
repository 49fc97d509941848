"""The `datasets` builder. It also runs as a loading script on the releases of datasets that allow one."""

from collections.abc import Iterator
from typing import Any, ClassVar

import datasets

from sos_core.provenance import VERSION, content_hash
from sos_templates_dataset.configs import CONFIGS, config_rows


class SosTemplates(datasets.GeneratorBasedBuilder):  # type: ignore[misc]
    BUILDER_CONFIGS: ClassVar = [datasets.BuilderConfig(name=name, version=VERSION) for name in CONFIGS]
    DEFAULT_CONFIG_NAME = "default"

    def _info(self) -> Any:
        columns = config_rows(self.config.name)[0]
        features = {
            name: datasets.Value("bool" if name in ("marginalised", "offensive") else "string") for name in columns
        }
        return datasets.DatasetInfo(description=CONFIGS[self.config.name], features=datasets.Features(features))

    def _relative_data_dir(self, *arguments: Any, **options: Any) -> str:
        # Without the content in the cache's path, an edited word list would load from a stale cache.
        return f"{super()._relative_data_dir(*arguments, **options)}-{content_hash(config_rows(self.config.name))}"

    def _split_generators(self, dl_manager: object) -> list[Any]:
        return [datasets.SplitGenerator(name=datasets.Split.TEST)]

    def _generate_examples(self) -> Iterator[tuple[int, dict[str, Any]]]:
        yield from enumerate(config_rows(self.config.name))
