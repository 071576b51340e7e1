"""Edit a model's weights, in memory. Each edit's plan is stored with the run, so it can be made again exactly."""

import json
from dataclasses import replace
from functools import lru_cache
from typing import Any

from scriptsim.errors import ModelError
from scriptsim.models.opened import open_checkpoint
from scriptsim.models.protocol import Checkpoint
from scriptsim.plugin.calling import blamed_on
from scriptsim.plugin.kinds import Edit
from scriptsim.plugin.options import Fault
from scriptsim.plugin.uses import Use, use

KEPT_EDITED, KEPT_PLANS = 8, 1000


@lru_cache(maxsize=KEPT_EDITED)
def edited(checkpoint: Checkpoint, name: str, edits: str) -> Checkpoint:
    """`edits` is a JSON list of each one's `name`, `options` and, if that is known already, `plan`."""
    done = list[dict[str, Any]]()
    for entry in json.loads(edits):
        edit = _edit(name, entry["name"], entry["options"])
        plan = entry["plan"] if "plan" in entry else _plan(checkpoint, edit.name, json.dumps(edit.options))
        model = open_checkpoint(checkpoint)
        with blamed_on(edit):
            weights = dict(edit.plugin.weights(model, plan))
        parameters = dict(model.network.named_parameters())
        for key, weight in weights.items():
            if key not in parameters or getattr(weight, "shape", None) != parameters[key].shape:
                raise edit.nonsense(key, "parameters' names, each with a tensor of that parameter's shape")
            if parameters[key] is model.network.get_input_embeddings().weight:
                raise edit.nonsense(key, "parameters other than the embeddings, which the output may share")
            if not weight.isfinite().all():
                raise edit.nonsense(key, "finite weights")
        done.append({"name": edit.name, "options": edit.options, "plan": plan})
        replaced = {**checkpoint.replaced, **{key: weight.detach().float() for key, weight in weights.items()}}
        checkpoint = replace(checkpoint, name=name, edits=json.dumps(done), replaced=replaced)
    return checkpoint


def _edit(model: str, name: str, options: object) -> Use[Edit]:
    try:
        return use("edits", name, options)
    except Fault as fault:
        raise ModelError(f"cannot make {model} again: {fault}") from None


@lru_cache(maxsize=KEPT_PLANS)
def _plan(checkpoint: Checkpoint, name: str, options: str) -> Any:
    """As it will be read back."""
    edit, model = _edit(checkpoint.name, name, json.loads(options)), open_checkpoint(checkpoint)
    with blamed_on(edit):
        return json.loads(json.dumps(edit.plugin.plan(model), allow_nan=False))
