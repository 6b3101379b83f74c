from memenvs.cli.common import print_wide_table


def test_a_wide_table_continues_below_with_every_cell_whole(capsys):
    header = ["Task", *(f"agent-{number:02}" for number in range(20))]
    cells = [f"0.{number:02} ± 0.01 (3 of 10)" for number in range(20)]
    print_wide_table(header, [["ScavengerMaze-Easy-v0", *cells]], "Scores")
    text = capsys.readouterr().out
    assert all(text.count(cell) == 1 for cell in (*header[1:], *cells))
    assert text.count("ScavengerMaze-Easy-v0") == 3 and text.count("Scores, continued") == 2
