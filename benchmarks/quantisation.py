"""Serve one model at 16, 8 and 4 bits, and play `quantisation`. Any arguments go to `scriptsim run`."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from gguf_files import convert
from llama_servers import program, serving

import scriptsim
from scriptsim.models.checkpoints import locate

TYPES = {"16bit": "F16", "8bit": "Q8_0", "4bit": "Q4_0"}

if __name__ == "__main__":
    if not (quantise := program("llama-quantize")):
        sys.exit("llama.cpp is not installed. See docs/servers.md.")
    model = scriptsim.load("quantisation").model
    with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
        original = convert(locate(model).folder, Path(folder, "original.gguf"))
        for name, type in TYPES.items():
            file = Path(folder, f"{type}.gguf")
            subprocess.run([quantise, original, file, type], check=True, capture_output=True)
            url, _ = servers.enter_context(serving(file, "--ctx-size", "1024"))
            settings = {"kind": "llama.cpp", "url": url, "tokenizer": model}
            os.environ[f"SCRIPTSIM_SERVER_{name.upper()}"] = json.dumps(settings)
        sys.exit(subprocess.call([sys.executable, "-m", "scriptsim", "run", "quantisation", *sys.argv[1:]]))
