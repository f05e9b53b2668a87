"""`torchmes train`, without the printing."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from torchmes.baselines.experiment import Experiment
from torchmes.config import as_dict
from torchmes.corpus.inputs import Corpus
from torchmes.errors import SettingsError
from torchmes.evaluation.scoring import blanked, score
from torchmes.extraction.runner import Resources
from torchmes.io.output import OutputFolder
from torchmes.launch import launch, leads
from torchmes.learning.fitting import Fitter, check_recipe, forget_progress
from torchmes.learning.model import Example, Model, build_model
from torchmes.learning.predicting import judged_events
from torchmes.runs.train_data import Extracted, extracted


def train_model(
    corpus: Corpus,
    out: Path,
    experiment: Experiment,
    method: str,
    resources: Resources,
    *,
    say: Callable[[str], None] = lambda text: None,
) -> tuple[Extracted, pd.DataFrame | None]:
    """Fit one method on every subject. Also gives its score on those videos, unless none could be analysed.

    Args:
        corpus: With labels.
        out: The folder.
        experiment: The methods' settings.
        method: One of them.
        resources: Where the work is done. They must have a store.
        say: Told each step.
    """
    if launch().by_srun:
        raise SettingsError("train starts its own processes: run it as one task (srun -n 1), and give --processes N")
    recipe = experiment.recipe(method)
    corpus.labelled()
    check_recipe(recipe)
    if recipe.validation_share:
        corpus.check_subjects()
    with OutputFolder(out, "train", inputs=corpus.files) as folder:
        data = extracted(corpus, experiment.extraction, resources)
        folder.log = data.log
        if not data.motions:
            return data, None
        inputs = data.inputs(build_model(recipe.model, recipe.model_args), resources)
        examples = data.examples(list(data.motions), inputs)
        subjects = {video: data.subject(video) for video in data.motions}
        whose = f" of {len(set(subjects.values()))} subject(s)" if corpus.subjects.keys() >= subjects.keys() else ""
        say(f"fitting {method} on {len(examples)} video(s){whose}")
        model = Fitter(recipe, experiment.training, experiment.extraction, resources, say).fit(
            examples, subjects, folder
        )
        if not leads():
            return data, None
        settings = as_dict(experiment) | {"methods": {method: as_dict(recipe)}}
        folder.commit({"settings": settings, "subjects": subjects})
    forget_progress(out)
    return data, _score_on(examples, model)


def _score_on(examples: Sequence[Example], model: Model) -> pd.DataFrame:
    events = pd.concat(judged_events(model, one) for one in examples)
    by_kind = score(events, pd.concat(one.labels for one in examples))
    scores = blanked(pd.DataFrame([{"kind": kind, **values} for kind, values in by_kind.items()]))
    return scores.assign(threshold=[*model.thresholds.tolist(), float("nan")])
