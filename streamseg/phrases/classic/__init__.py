"""The perception models of Pearce, Müllensiefen & Wiggins (2010), a melody note at a time.

A strength belongs to the boundary before its note.
"""
