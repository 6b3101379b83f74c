import shutil
import subprocess
import sys
import tracemalloc
from types import SimpleNamespace

import gymnasium as gym
import minari
import numpy as np
import pytest

import memenvs
from memenvs.baselines import MemoryPPO
from memenvs.baselines.datasets import add_reference_scores, write_dataset
from memenvs.cli import main
from memenvs.engine.families import FAMILIES
from memenvs.support.guard import locked
from memenvs.support.plugins import load_named
from memenvs.testing.snapshots import freeze
from tests.stored import copy_stored

MAZE = "memenvs/EndlessTMaze-Easy-v0"
CHAIN = "memenvs/MemoryChain-Easy-v0"
NAME = "memenvs/EndlessTMaze-Easy/solver-v0"


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "sets"))
    return tmp_path / "sets"


def seeds(dataset):
    return [each["seed"] for each in dataset.storage.get_episode_metadata(dataset.episode_indices)]


def assert_replays(dataset):
    env = dataset.recover_environment()
    for episode, seed in zip(dataset, seeds(dataset), strict=True):
        first = env.reset(seed=seed)[0]
        observations, *flags, _ = zip(*map(env.step, episode.actions), strict=True)
        expected = episode.observations
        if isinstance(expected, tuple):
            expected = list(zip(*expected, strict=True))
        assert np.array_equal([first, *observations], expected)
        assert np.array_equal(flags, [episode.rewards, episode.terminations, episode.truncations])
        assert all(len(column) == len(episode) + 1 for column in episode.infos.values())


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("env_id", [memenvs.ids(family)[0] for family in FAMILIES])
def test_a_noisy_solver_replays_with_the_hidden_state_beside_it(env_id):
    dataset = write_dataset(env_id, episodes=3, noise=0.2)
    assert_replays(dataset)
    twin = gym.make(env_id, view="state")
    hidden = dataset[0].infos["hidden_state"]
    assert (twin.reset(seed=seeds(dataset)[0])[0][-hidden.shape[1] :] == hidden[0]).all()


@pytest.mark.parametrize("view", ["text", "pixels", "state"])
def test_every_view_holds_the_same_episodes_without_loss(view):
    options = {"episodes": 3, "noise": 0.1, "dials": {"length": 3}}
    arrays = write_dataset(MAZE, name="arrays", **options)
    viewed = write_dataset(MAZE, view=view, **options)
    assert_replays(viewed)
    for ours, theirs in zip(viewed, arrays, strict=True):
        np.testing.assert_equal(ours.infos, theirs.infos)
        if view == "state":
            assert (ours.observations[:, 3:] == theirs.infos["hidden_state"]).all()


def test_the_command_writes_what_minari_lists_and_loads(capsys):
    assert main(["dataset", "EndlessTMaze-Easy", "--episodes", "105", "--set", "length=2"]) == 0
    assert f"minari.load_dataset({NAME!r})" in capsys.readouterr().out
    assert list(minari.list_local_datasets()) == [NAME]
    dataset = minari.load_dataset(NAME)
    assert (dataset.total_episodes, dataset.total_steps) == (105, 105 * 9)
    assert len(set(seeds(dataset))) == 105 and max(seeds(dataset)) < 2**62
    assert dataset[104].infos["score"].tolist() == [0] * 9 + [1]
    (last,) = dataset.storage.get_episode_metadata([104])
    assert (last["score"], last["rewards_sum"]) == (1, 3)
    record = dataset.storage.metadata["memenvs"]
    assert (record["format_version"], record["dials"]["length"], record["score"]) == (1, 2, 1)


def test_a_program_that_never_imports_us_recovers_the_environment():
    write_dataset(MAZE, episodes=1)
    program = f"import minari; minari.load_dataset({NAME!r}).recover_environment().reset()"
    subprocess.run([sys.executable, "-W", "error", "-c", program], check=True)


def test_noise_replaces_its_share_and_is_marked():
    episodes = list(write_dataset(CHAIN, episodes=60, noise=0.3, dials={"length": 20}))
    assert np.mean([e.infos["noisy"][1:] for e in episodes]) == pytest.approx(0.3, abs=0.04)
    lost = [e for e in episodes if not e.infos["is_success"][-1]]
    assert lost and all(e.infos["noisy"][-1] for e in lost)


def test_a_seed_fixes_the_dataset():
    def actions(name, seed):
        dataset = write_dataset(MAZE, "Random", 5, name=name, seed=seed)
        return [episode.actions.tolist() for episode in dataset], seeds(dataset)

    first, again, other = actions("a", 0), actions("b", 0), actions("c", 1)
    assert first == again
    assert first[0] != other[0] and not set(first[1]) & set(other[1])


def test_a_run_folder_plays_in_its_own_view(tmp_path):
    model = MemoryPPO(CHAIN, "gru", seed=0, hidden_size=8, n_envs=2)
    model.save(tmp_path / "run")
    dataset = write_dataset(CHAIN, tmp_path / "run", 4, greedy=True)
    assert dataset.id == "memenvs/MemoryChain-Easy/gru-v0"
    for episode in dataset:
        state = None
        for step, action in enumerate(episode.actions):
            chosen, state = model.predict(episode.observations[step], state, [not step], True)
            assert chosen == action
    assert_replays(write_dataset(CHAIN, str(tmp_path / "run"), 2, name="words", view="text"))
    with pytest.raises(ValueError, match="the run needs the spaces"):
        write_dataset(MAZE, tmp_path / "run")


@pytest.mark.parametrize("env_id", ["Pendulum-v1", "Blackjack-v1"])
def test_other_environments_are_played_at_random(env_id):
    assert_replays(write_dataset(env_id, "random", 2))


def test_memory_does_not_grow_with_the_episodes(monkeypatch):
    monkeypatch.setattr("memenvs.baselines.datasets.writing.CHUNK_BYTES", 500_000)

    def peak(episodes):
        tracemalloc.start()
        write_dataset(CHAIN, episodes=episodes, view="pixels", overwrite=True, reference_episodes=0)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    write_dataset(CHAIN, episodes=1, view="pixels")
    assert peak(60) < 1.3 * peak(15)


def test_a_dataset_is_replaced_only_when_asked_and_only_by_a_whole_one(root):
    class Failing:
        episodes = 0

        def reset(self):
            self.episodes += 1

        def act(self, observation):
            if self.episodes == 3:
                raise KeyboardInterrupt
            return 0

    write_dataset(MAZE, episodes=2)
    (root / NAME / "notes.txt").write_text("mine")
    before = contents(root)
    with pytest.raises(FileExistsError, match=r"its episodes is 2, not 3.*--overwrite"):
        write_dataset(MAZE, episodes=3)
    with pytest.raises(KeyboardInterrupt):
        write_dataset(MAZE, Failing(), name=NAME, overwrite=True)
    assert contents(root) == before
    assert write_dataset(MAZE, episodes=3, overwrite=True).total_episodes == 3
    assert contents(root).keys() == before.keys()


def test_a_released_dataset_opens_whole_and_is_compared(tmp_path):
    stored = copy_stored("dataset", tmp_path)
    dataset = minari.MinariDataset(stored / NAME / "data")
    assert (dataset.total_episodes, dataset.total_steps) == (3, 54)
    assert_replays(dataset)
    with pytest.raises(FileExistsError, match=r"exists\. So"):
        write_dataset(MAZE, episodes=3, out=stored)
    with pytest.raises(FileExistsError, match=r"exists: its length is 5, not 4\. So"):
        write_dataset(MAZE, episodes=3, out=stored, dials={"length": 4})


def test_the_normalised_score_runs_from_random_play_to_the_solver():
    dials = {"corridors": 2, "length": 1, "wrong_turn_reward": 0.0}
    dataset = write_dataset(MAZE, "random", 1, dials=dials, view="text", reference_episodes=400)
    metadata = dataset.storage.metadata
    # One of three actions is right at each of two junctions.
    assert metadata["ref_min_score"] == pytest.approx(1 / 3 + 1 / 9, abs=0.08)
    assert (metadata["ref_max_score"], metadata["num_episodes_average_score"]) == (2, 400)
    ends = np.array([metadata["ref_min_score"], 2])
    assert minari.get_normalized_score(dataset, ends).tolist() == [0, 1]


def test_reference_scores_keep_to_a_wrapped_time_limit():
    cut = write_dataset(MAZE, episodes=1, dials={"max_episode_steps": 6})
    assert minari.get_normalized_score(cut, cut[0].rewards.sum()) == cut[0].rewards.sum() == 1


def test_a_dataset_is_kept_when_it_can_have_no_reference_scores(monkeypatch):
    own = SimpleNamespace(reset=lambda: None, act=lambda observation: 0)
    unasked = write_dataset(CHAIN, episodes=1, name="unasked", reference_episodes=0)
    with pytest.warns(UserWarning, match="no better than random"):
        flat = write_dataset(CHAIN, episodes=1, name="flat", dials={"max_steps": 1})
    monkeypatch.setattr("memenvs.engine.players.ReferenceAgent.act", lambda *_: 1 / 0)
    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        broken = write_dataset(CHAIN, own, 1, name="broken")
    for dataset in (unasked, flat, broken):
        assert len(dataset) == 1 and "ref_max_score" not in dataset.storage.metadata
    with pytest.raises(ValueError, match="only for datasets of a memenvs task"):
        add_reference_scores(write_dataset("Blackjack-v1", "random", 1))


def test_a_released_dataset_gains_the_reference_scores_of_a_new_one(tmp_path):
    dataset = minari.MinariDataset(copy_stored("dataset", tmp_path) / NAME / "data")
    before, new = dataset.storage.metadata, write_dataset(MAZE, episodes=1).storage.metadata
    add_reference_scores(dataset)
    added = ("ref_min_score", "ref_max_score", "num_episodes_average_score")
    assert dataset.storage.metadata == before | {key: new[key] for key in added}
    assert minari.get_normalized_score(dataset, dataset[0].rewards.sum()) == 1


def test_an_edited_policy_is_named(tmp_path):
    def policy(action):
        text = f"class Mine:\n def reset(self): pass\n def act(self, seen): return {action}"
        (tmp_path / f"mine{action}.py").write_text(text)
        return load_named(f"{tmp_path}/mine{action}.py:Mine")()

    write_dataset(CHAIN, policy(0), 1)
    with pytest.raises(FileExistsError, match="the code of its policy has changed"):
        write_dataset(CHAIN, policy(1), 1)


def test_what_a_kill_leaves_is_cleared_by_the_next_run(root, tmp_path):
    def as_if_killed(count):
        shutil.copytree(root, tmp_path / "killed", dirs_exist_ok=True)

    write_dataset(MAZE, episodes=2, on_progress=as_if_killed)
    assert list((tmp_path / "killed").rglob("*.hdf5"))
    write_dataset(MAZE, episodes=2, out=tmp_path / "killed")
    left = {path.relative_to(tmp_path / "killed") for path in contents(tmp_path / "killed")}
    assert left == {path.relative_to(root) for path in contents(root)}


def test_a_kill_between_the_two_moves_of_an_overwrite_loses_nothing(root):
    write_dataset(MAZE, episodes=2)
    before = contents(root)
    (root / NAME / ".draft/new").mkdir(parents=True)
    (root / NAME / "data").rename(root / NAME / ".draft/old")
    with pytest.raises(FileExistsError):
        write_dataset(MAZE, episodes=3)
    assert contents(root) == before


def test_a_dataset_that_is_being_written_is_refused(root):
    with locked(root / NAME), pytest.raises(ValueError, match="in use by another run"):
        write_dataset(MAZE, episodes=1, overwrite=True)


def test_a_folder_that_is_no_dataset_is_never_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "here/mine-v0/data").mkdir(parents=True)
    with pytest.raises(FileExistsError, match="not a Minari dataset"):
        write_dataset(MAZE, name="mine", out="here", overwrite=True)
    assert write_dataset(MAZE, episodes=1, name="yours", out="here").id == "yours-v0"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("MemoryChain --policy solvr", "did you mean 'solver'"),
        ("MemoryChain --policy .", "holds no run"),
        ("MemoryChain --episodes 1000000000", "from 1 to 1,000,000"),
        ("MemoryChain --noise 2", "noise must be"),
        ("MemoryChain --name ../up-v0", "name must look like"),
        ("MemoryChain --set lenght=2", "did you mean 'length'"),
        ("MemoryChain --greedy", "run folder"),
        ("CueRelay", "single-agent"),
        ("LifelongGoal", "each of its tasks"),
        ("CartPole-v1", "must be random or a run folder"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(arguments, message, root, capsys):
    assert main(["dataset", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not list(root.glob("*"))


def test_a_solver_may_be_at_a_loss_only_after_noise(monkeypatch):
    def act(self, observation):
        if observation[0] == 0:  # the cue has gone
            raise LookupError
        return 0

    monkeypatch.setattr("memenvs.engine.players.ReferenceAgent.act", act)
    noisy = write_dataset(CHAIN, episodes=1, noise=1.0, reference_episodes=0)
    assert noisy[0].infos["noisy"][1:].all()
    with pytest.raises(LookupError):
        write_dataset(CHAIN, episodes=1)


def test_a_mission_is_stored_as_text():
    env_id = "minigrid:MiniGrid-MemoryS7-v0"
    (episode,) = write_dataset(env_id, "random", 1, dials={"max_steps": 5})
    env = gym.make(env_id)
    assert episode.observations["mission"] == [env.reset()[0]["mission"]] * (len(episode) + 1)
    assert episode.observations["image"].shape == (len(episode) + 1, 7, 7, 3)


@pytest.mark.parametrize(("env_id", "view"), [("Cooking-Easy-v0", "text"), ("Blackjack-v1", None)])
def test_our_writer_stores_what_minaris_does(env_id, view, tmp_path):
    ours = write_dataset(env_id, "random", 3, view=view, reference_episodes=0)
    spaces = ours.observation_space, ours.action_space
    theirs = minari.dataset.minari_storage.MinariStorage.new(tmp_path / "theirs", *spaces)
    episodes = list(ours.storage.get_episodes(range(3)))
    for episode in episodes:
        infos = {
            k: list(map(bytes.decode, v)) if v.dtype == object else v
            for k, v in episode["infos"].items()
        }
        theirs.update_episodes([minari.data_collector.EpisodeBuffer(**episode | {"infos": infos})])
    assert freeze(list(theirs.get_episodes(range(3)))) == freeze(episodes)
    assert (theirs.total_steps, theirs.total_episodes) == (ours.total_steps, 3)
