"""RE2's own rules, where Python's `re` has others."""

import tensorflow as tf

TEXTS = ["", "abcb\n", "aé中😀 ΩK", b"a\xffb", b"\xe4\xb8a", b"\xc3a\x80"]
TEXTS += [b"\xed\xa0\x80", b"\xc0\x80", b"a\0b"]


def run(fetches):
    with tf.Session() as session:
        return session.run(fetches)


def replaced(pairs):
    return run([tf.regex_replace(TEXTS, *pair, every) for pair in pairs for every in (True, False)])


def case_empty_matches():
    return replaced([(pattern, "-") for pattern in ("", "b*", r"\b", r"\B", "^", "$", "(?m)$", "^.", "a|")])


def case_classes_and_bytes_that_are_not_utf_8():
    patterns = [".", "[^a]", r"\C", r"\xff", r"\p{Han}", r"\P{Greek}+", "(?i)[ωk]", r"\W", r"\x00", "(?U).+"]
    return replaced([(pattern, "<\\0>") for pattern in patterns]), run(
        [tf.strings.regex_full_match(TEXTS, pattern + "*") for pattern in patterns[:5]]
    )


def case_rewrites():
    rewrites = [r"\2\1\0", r"x\9y", r"\\1", r"\10", r"x\ny", "x\\", "$1", b"\xff"]
    return replaced([("(b)|(c)", rewrite) for rewrite in rewrites])


def case_no_backtracking():
    return run(tf.strings.regex_full_match("a" * 200, "(a*)*b"))


def case_bad_patterns():
    pattern, messages = tf.placeholder(tf.string, []), []
    with tf.Session() as session:
        for text in ["(", "(?=a)", r"(a)\1", r"\Z", "a{1001}", r"\p{Nope}", "a**"]:
            try:
                session.run(tf.regex_replace("a", pattern, ""), {pattern: text})
            except tf.errors.InvalidArgumentError as error:
                messages.append(error.message.splitlines()[0])
    return messages
