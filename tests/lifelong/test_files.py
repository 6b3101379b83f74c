import csv
import json
from pathlib import Path

import pytest

from memenvs.lifelong import export_l2logger, load_life
from tests.lifelong.support import goldfish_life


def rewrite(path, change):
    path.write_bytes(change(path.read_text()).encode())


def test_a_life_reads_back_even_as_windows_saves_it(tmp_path):
    life = goldfish_life(out=tmp_path)
    for path in (tmp_path / "life.json", tmp_path / "episodes" / "1-train.csv"):
        rewrite(path, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"))
    assert load_life(tmp_path) == life
    alone = load_life(tmp_path / "life.json")
    assert alone.metrics == life.metrics and not alone.episodes


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "upgrade memenvs"),
        ({"scores": [[0, 0, 0]]}, "scores must be 4 rows of 3"),
        ({"suite": {}}, r"missing required field `name` - at `\$.suite`"),
        ({"metrics": {"libero_fwt": "high"}}, r"got `str` - at `\$.metrics"),
        ({"cpu_seconds": "long"}, "cpu_seconds"),
    ],
)
def test_a_damaged_record_is_refused(change, cause, tmp_path):
    goldfish_life(out=tmp_path)
    rewrite(tmp_path / "life.json", lambda text: json.dumps(json.loads(text) | change))
    with pytest.raises(ValueError, match=cause):
        load_life(tmp_path)


def test_a_damaged_log_is_named(tmp_path):
    goldfish_life(out=tmp_path)
    rewrite(tmp_path / "episodes" / "2-test.csv", lambda text: text + "1,2\n")
    with pytest.raises(ValueError, match=r"2-test\.csv is not an episode log"):
        load_life(tmp_path)


def l2_rows(folder):
    logs = sorted(Path(folder).glob("worker-default/*/data-log.tsv"))
    return [r for log in logs for r in csv.DictReader(log.read_text().splitlines(), delimiter="\t")]


def test_the_l2logger_export(tmp_path):
    life = goldfish_life()
    assert export_l2logger(life, tmp_path) == [tmp_path]
    assert json.loads((tmp_path / "logger_info.json").read_text())["log_format_version"] == "1.1"
    assert json.loads((tmp_path / "scenario_info.json").read_text())["scenario_type"] == "condensed"
    rows, ours = l2_rows(tmp_path), [row for rows in life.episodes for row in rows]
    assert [int(row["exp_num"]) for row in rows] == list(range(len(ours)))
    assert [(row["task_name"], float(row["score"])) for row in rows] == [
        (f"custom{row.task}_default", row.score) for row in ours
    ]
    assert {(int(row["block_num"]) % 2, row["block_type"]) for row in rows} == {
        (0, "test"),
        (1, "train"),
    }
    assert json.loads(rows[0]["task_params"]) == {"id": "memenvs/MemoryChain-v0", "length": 2}
    with pytest.raises(FileExistsError):
        export_l2logger(life, tmp_path)


def test_experts_export_one_log_for_each_task(tmp_path):
    folders = export_l2logger(goldfish_life(name="experts"), tmp_path)
    assert [{row["task_name"] for row in l2_rows(folder)} for folder in folders] == [
        {f"custom{task}_default"} for task in range(3)
    ]
