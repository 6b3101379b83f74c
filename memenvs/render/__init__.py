"""Pictures of the tasks. Reach them through `render_mode=` and `view="pixels"`.

A scene describes a moment as plain data (blocks.py), which drawing.py turns into a frame and
ansi.py into text. The pixel view is apart from those, and needs no pygame.
"""

__all__: list[str] = []
