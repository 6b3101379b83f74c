from memenvs.baselines.reference import shipped


def retune(monkeypatch, folder, text=""):
    """Replace the shipped settings by these tables, over a recipe that sets next to nothing."""
    path = folder / "settings.toml"
    path.write_text(f'[recipe]\ncore = "lstm"\nsteps = 1000\n{text}')
    monkeypatch.setattr(shipped, "SETTINGS", path)
