import re

from memenvs.baselines.cores import CORES
from memenvs.engine.manual import sections
from tests.test_package import installed_name, source_files
from tools import pages, site


def test_the_reference_covers_every_module_with_public_names():
    declared = {
        installed_name(path).removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        for path in source_files()
        if path.suffix == ".py" and re.search(r'^__all__ = \[\s*"(?!TASK)', path.read_text(), re.M)
    }
    assert declared == {*site.PUBLIC, "memenvs.render.backend"}


def test_the_bibliography_has_every_paper_of_a_task_and_one_for_every_core():
    entries = (site.DOCS / "references.bib").read_text()
    sources = [sections(own[0].task)["Source"] for own in pages.tasks().values()]
    cited = set(re.findall(r"\b\d{4}\.\d{5}\b", " ".join(sources)))
    assert len(cited) > 10 and not [number for number in cited if number not in entries]
    purposes = set(re.findall(r"\w+", " ".join(re.findall(r"^%.*", entries, re.M))))
    assert set(CORES) - purposes == {"mlp"}
