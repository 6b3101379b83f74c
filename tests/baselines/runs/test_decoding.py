import pytest

from memenvs.baselines import MemoryPPO, load_agent
from memenvs.baselines.reference.shipped import pretrained_folder
from memenvs.baselines.runs import decoding
from memenvs.baselines.runs.decoding import decode

CHAIN = "memenvs/MemoryChain-Easy-v0"


@pytest.fixture(autouse=True)
def few_samples(monkeypatch):
    monkeypatch.setattr(decoding, "SAMPLES", 1200)


def test_a_trained_memory_holds_the_cue_that_the_observation_shows_once():
    cue = decode(load_agent(pretrained_folder(CHAIN, "lstm")), episodes=300)["cue"]
    assert cue.measure == "R^2" and cue.chance == pytest.approx(0, abs=1e-9)
    assert cue.observation == pytest.approx(1 / 9, abs=0.04)  # on one of nine steps
    assert min(cue.memory, cue.output) > 0.9


def test_a_network_without_memory_reads_no_more_than_the_observation(tmp_path):
    MemoryPPO(CHAIN, core="mlp", seed=0).save(tmp_path)
    cue = decode(load_agent(tmp_path), dials={"length": 3}, episodes=300, tuning=True)["cue"]
    assert cue.memory is None
    assert (cue.observation, cue.output) == pytest.approx((1 / 4, 1 / 4), abs=0.05)


def test_each_member_of_a_team_is_probed_against_its_own_episode():
    agent = load_agent(pretrained_folder("memenvs/CueRelay-Easy-v0", "lstm"))
    cue = decode(agent, episodes=300)["cue"]
    assert cue.measure == "accuracy" and cue.chance == pytest.approx(1 / 3, abs=0.06)
    assert cue.memory > cue.observation + 0.2


def test_what_cannot_be_decoded_is_refused(monkeypatch):
    agent = load_agent(pretrained_folder(CHAIN, "lstm"))
    with pytest.raises(ValueError, match="no hidden state"):
        decode(agent, "CartPole-v1")
    with pytest.raises(ValueError, match="observation space"):
        decode(agent, dials={"bits": 2})
    monkeypatch.setattr(decoding, "MAX_NUMBERS", 10)
    with pytest.raises(ValueError, match="up to 10 numbers"):
        decode(agent)
