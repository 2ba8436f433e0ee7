import os

from bench import scan_accuracy as accuracy

# In the packages' code, but registered only under a setting or in a child process.
CONDITIONAL = {
    "pi-prompt-template-model: tool run-prompt",
    "pi-subagents: command pi-subagents-bridge",
    "pi-subagents: tool structured_output",
    "pi-subagents: tool subagent_command",
    "pi-subagents: tool watchdog_diff",
}


def test_pis_examples(box):
    score = accuracy.score(accuracy.examples(box))
    assert score.loaded > 70
    assert score.recall >= 0.95, score.missed
    assert (score.extra, score.refused) == ([], [])
    rules = {advice.rule for _, advice in score.warnings}
    assert rules <= {"missing-peer", "piwin-level", "unguarded-ui"}


def test_the_corpus(corpus, monkeypatch):
    # Accuracy should not depend on how fast this machine is.
    monkeypatch.setattr("pipkg.package.scan.budget.SCAN_SECONDS", 60)
    mirror = os.environ["npm_config_registry"]  # noqa: SIM112
    score = accuracy.score(accuracy.corpus(corpus.values(), mirror))
    assert score.recall >= 0.95, score.missed
    assert set(score.extra) <= CONDITIONAL
    assert score.refused == []
