"""The world that the text games share: rooms, doors, containers, keys and portable things.

`terms` and `dials` say what a game holds and how it is numbered. `state`, `actions` and `senses`
are the compiled rules. `scene` decodes an observation for the plain Python above it: `prose`,
`parser`, `words` and the reference players' `explorer`.
"""
