import sys

import pytest


@pytest.mark.slow
def test_from_training_to_a_table_and_two_figures(tmp_path, monkeypatch, capsys):
    from examples.researcher import main

    budget = ["--checkpoints", "2", "--steps", "1", "--episodes", "200", "--game", "kuhn_poker"]
    monkeypatch.setattr(sys, "argv", ["researcher", "--out", str(tmp_path), *budget])
    main()

    printed = capsys.readouterr().out
    assert "Training high-entropy, seed 5." in printed
    assert "low-entropy/seed2/step_2048" in printed
    assert "low-entropy & 3 &" in (tmp_path / "methods.tex").read_text()
    for name in ("methods.pdf", "curve.pdf"):
        assert (tmp_path / name).read_bytes().startswith(b"%PDF")
    with pytest.raises(SystemExit):
        main()
    assert "another run" in capsys.readouterr().err
