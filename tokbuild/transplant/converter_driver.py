"""Run llama.cpp's convert_hf_to_gguf.py with a vocabulary that it does not have to recognize.

    python converter_driver.py CONVERTER METADATA ARGUMENT...

The converter names a pre-tokenizer by a hash of the ids of a fixed text, and stops at any hash that
it does not know. No option overrides that, so the methods that read the tokenizer are replaced
here, in memory. This script may run in the converter's own environment: it imports no tokbuild.
"""

import importlib
import pickle
import sys
from pathlib import Path
from typing import Any


def main() -> None:
    script, metadata = Path(sys.argv[1]), pickle.loads(Path(sys.argv[2]).read_bytes())
    sys.path[0], sys.argv = str(script.parent), [str(script), *sys.argv[3:]]
    converter = importlib.import_module(script.stem)
    if not hasattr(converter, "ModelBase"):
        sys.exit(f"{script.name} is not llama.cpp's convert_hf_to_gguf.py, or is too old")
    initialize, value_type = converter.ModelBase.__init__, converter.gguf.GGUFValueType

    def initialize_with_vocabulary(model: Any, *args: Any, **kwargs: Any) -> None:
        def set_vocab() -> None:
            for key, (value, kind) in metadata.items():
                model.gguf_writer.add_key_value(key, value, value_type(kind))

        # On the instance, since most architectures override these methods.
        model.set_vocab = set_vocab
        model.get_vocab_base_pre = lambda _: metadata["tokenizer.ggml.pre"][0]
        initialize(model, *args, **kwargs)

    converter.ModelBase.__init__ = initialize_with_vocabulary
    converter.main()


if __name__ == "__main__":
    main()
