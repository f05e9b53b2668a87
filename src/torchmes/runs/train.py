"""`torchmes train`, without the printing."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from torchmes.baselines.experiment import Experiment
from torchmes.corpus.inputs import Corpus
from torchmes.corpus.runner import Resources
from torchmes.evaluation.scoring import score
from torchmes.io.files import check_writable
from torchmes.io.run_record import write_run_record
from torchmes.learning.fitting import Fitter, check_recipe, leads
from torchmes.learning.model import build_model
from torchmes.learning.predicting import proposals_table, propose
from torchmes.runs.train_data import Extracted, extracted
from torchmes.settings import as_dict


def train_model(
    corpus: Corpus,
    out: Path,
    experiment: Experiment,
    method: str,
    resources: Resources,
    *,
    say: Callable[[str], None] = lambda text: None,
) -> tuple[Extracted, pd.DataFrame | None]:
    """Fit one method on every subject. Also gives its score on those videos, unless none could be analysed."""
    experiment.chosen([method], presets=())
    recipe = experiment.methods[method]
    corpus.labelled()
    check_recipe(recipe)
    check_writable(out)
    data = extracted(corpus, experiment.extraction, resources)
    if not data.motions:
        return data, None
    examples = data.examples(list(data.motions), data.inputs(build_model(recipe.model, recipe.model_args), resources))
    subjects = {video: data.subject(video) for video in data.motions}
    say(f"fitting {method} on {len(examples)} video(s) of {len(set(subjects.values()))} subject(s)")
    model = Fitter(recipe, experiment.training, experiment.extraction, resources, say).fit(examples, subjects, out)
    if not leads():
        return data, None
    events = pd.concat(proposals_table(one.motion, propose(model, one.motion, one.inputs)) for one in examples)
    scores = pd.DataFrame(list(score(events, pd.concat(one.labels for one in examples)).values()))
    scores.insert(0, "kind", ["micro", "macro", "all"])
    settings = as_dict(experiment) | {"methods": {method: as_dict(recipe)}}
    write_run_record(out, "train", settings=settings, subjects=subjects, failures=data.failures, notes=data.notes)
    return data, scores.assign(threshold=[*model.thresholds.tolist(), float("nan")])
