"""Prints what file calls give in the bucket `sys.argv[1]`. It runs on graphkit and on TensorFlow 1.15."""

import json
import sys

import tensorflow as tf

gfile = tf.gfile


def put(path, text="text", mode="w"):
    with gfile.GFile(path, mode) as file:
        file.write(text)


def get(path):
    return gfile.GFile(path).read()


def walk(path):
    return [(top, sorted(folders), sorted(names)) for top, folders, names in sorted(gfile.Walk(path))]


def flushed(path):
    with gfile.GFile(path, "w") as file:
        file.write("early")
        before = gfile.Exists(path)
        file.flush()
        return before, get(path)


CALLS = {
    "put": put,
    "append": lambda path: put(path, "more", "a"),
    "get": get,
    "flushed": flushed,
    "walk": walk,
    "glob": lambda pattern: sorted(gfile.Glob(pattern)),
    "list": lambda path: sorted(name.rstrip("/") for name in gfile.ListDirectory(path)),
    "size": lambda path: gfile.Stat(path).length,
}
STEPS = """
IsDirectory @; Exists @/a; Exists @-absent/a; MakeDirs @/a/b/c; MakeDirs @/a/b; MkDir @/d/e; MkDir @
IsDirectory @/a/b/c; IsDirectory @/a/b/c/; Exists @/a/b; list @/a/b/c; list @/a; list @/absent; size @/a
put @/a/x; append @/a/x; get @/a/x; size @/a/x; append @/a/new; get @/a/new; flushed @/f/g; IsDirectory @/a/x
get @/absent; size @/absent; Remove @/absent; DeleteRecursively @/absent; list @/a/x; put @-absent/a
glob @/a/*; glob @/*/?; glob @/absent/*; glob @/a/x; glob @/a/y; walk @/a; walk @/absent
Copy @/a/x @/a/y; Copy @/a/x @/a/y; Copy @/absent @/z; Rename @/a/y @/d/y; Rename @/a/x @/d/y; get @/d/y
Rename @/absent @/z; Rename @/f @/h; walk @/h; Exists @/f; Remove @/h/g; Exists @/h
DeleteRecursively @/a/b; list @/a; DeleteRecursively @/a; Exists @/a; list @/
"""

answers = []
for step in STEPS.strip().replace("\n", ";").split(";"):
    name, *paths = step.replace("@", sys.argv[1]).split()
    try:
        answer = (CALLS.get(name) or getattr(gfile, name))(*paths)
    except tf.errors.OpError as error:
        answer = type(error).__name__
    answers.append(step.strip() + " -> " + json.dumps(answer).replace(sys.argv[1], "@"))
print("\n".join(answers))
