import re

import numpy as np
import pandas as pd
import pytest

from tests.support import ROOT

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(ROOT / "validation")  # suites import each other as scripts do
    import lotaru


@pytest.fixture(scope="module")
def folder(shared):
    return shared / "data/workflows/lotaru"


@pytest.fixture(scope="module")
def traces(folder):
    return lotaru.read_traces(folder)


def test_the_default_meets_its_targets_and_a_worse_method_would_not(folder, traces):
    settings = [setting for setting in lotaru.settings(folder) if setting.target]
    scores = [lotaru.score(traces, setting) for setting in settings]
    assert [score.missed for score in scores] == [False] * 3, lotaru.table(scores)
    assert lotaru.score(traces, settings[0]._replace(method=lotaru.ours(folder, "paper"))).missed


def test_a_workflows_own_full_or_target_runs_never_reach_its_predictor(traces):
    def spy(profile, history, tasks):
        [workflow] = tasks.workflow.unique()
        assert set(zip(profile.workflow, profile.node, profile.full, strict=True)) == {
            (workflow, "local", False)
        }
        assert set(profile.Label) == {"train-1", "train-2"}
        assert workflow not in set(history.workflow)
        assert list(tasks) == ["node", "workflow", "task", "input_bytes"]
        return pd.DataFrame({"predicted": 1.0, "low": np.nan, "high": np.nan}, tasks.index)

    assert lotaru.score(traces, lotaru.Setting("spy", spy, share=1 / 8)).tasks == 1221


@pytest.mark.parametrize("variant", "GA")
def test_our_lotaru_agrees_with_its_authors_program(folder, traces, variant):
    """That program trains on the first six rows of one series."""
    reference = pd.read_csv(folder / "reference-predictions/tasks_lotaru_c2.csv")
    reference = reference[(reference.Estimator == f"Lotaru-{variant}") & (reference.Workflow == "EAGER-0")]
    own = traces[traces.workflow == "eager"]
    profile = own[(own.node == "local") & (own.Label == "train-1")].groupby("task").head(6)
    tasks = own[own.full & (own.node == "c2")]
    tasks = tasks.merge(reference, left_on=["task", "Realtime"], right_on=["TaskName", "Real"])
    ours = lotaru.lotaru(folder, variant)(profile, None, tasks).predicted
    assert len(ours) == 78
    assert (1000 * ours).tolist() == pytest.approx(tasks.Predicted.tolist(), rel=0.001)


def test_no_task_name_is_in_the_code(traces):
    code = "".join(path.read_text().lower() for path in (ROOT / "carbonplug/prediction").glob("*.py"))
    names = {name.rpartition(":")[2].lower() for name in traces.task}
    assert not names & set(re.findall(r"\w+", code))
