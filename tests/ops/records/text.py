import numpy as np
import tensorflow as tf
from recording import Record, floats, ints

WORDS = np.array([[b"Hello", b" a b  c "], [b"", "héllo, wörld".encode()]], object)
LINES = np.array([b"a,b,,c", b"", b",x y\tz ", b"a<>b"], object)
EVERY_LENGTH = np.array([ints(n, high=256, seed=n, dtype=np.uint8).tobytes() for n in range(0, 140)], object)
BROKEN = np.array(["aé€😀".encode(), b"a\xffb\x01", b""], object)
PATTERNS = [
    (r"([[:alpha:]]+)\s", r"<\1\\>"),
    (r"\pL\p{Ll}", "_"),
    (r"[^\w]|$", "-"),
    (r"l*", "x"),
    (r"[\]\d,]|\x{e9}|\Q a\E", r"\0\0"),
    (r"(?i)h.|[[:punct:]\PL]", ""),
]


def crosses(words, ids):
    given = [tf.string_split(words, ","), ids, tf.strings.split(words)]
    return [tf.sparse.cross(given), tf.sparse.cross_hashed(given), tf.sparse.cross_hashed(given, 100, 7)]


def unicode(text):
    points, offsets = tf.strings.unicode_decode_with_offsets(text, "UTF-8")
    return [
        points.values,
        offsets.values,
        tf.reshape(points.to_tensor(-1), [3, 4]),
        tf.strings.unicode_decode(text[1], "UTF-8", "ignore", replace_control_characters=True),
        tf.strings.unicode_split(text[0], "UTF-8"),
        tf.strings.unicode_encode([[71, 0x1F600], [-1, 0x110000]], "UTF-16-BE"),
        tf.strings.unicode_transcode(text, "UTF-8", "UTF-32-BE", replacement_char=63),
    ]


def ngrams(text):
    rows = tf.strings.split(text, ",", result_type="RaggedTensor")
    options = [{}, {"pad_values": ("<", ">")}, {"pad_values": "_", "padding_width": 1}]
    options.append({"preserve_short_sequences": True, "separator": "|"})
    return [tf.strings.ngrams(rows, [2, 3], **chosen).to_sparse() for chosen in options]


def ragged_batch(text):
    rows = tf.data.Dataset.from_tensor_slices(tf.strings.split(text, ",", result_type="RaggedTensor"))
    return tf.data.experimental.get_single_element(rows.skip(1).batch(9)).to_sparse()


RECORDS = {
    "ragged_batch": Record(
        "RaggedTensorToVariant RaggedTensorFromVariant", ragged_batch, np.array([b"a", b"b,c", b"d"], object)
    ),
    "as_string": Record(
        "AsString",
        lambda x, n: [
            *[tf.as_string(x), tf.as_string(x, 2, scientific=True), tf.as_string(x, shortest=True)],
            *[tf.as_string(n), tf.as_string(n, width=4, fill="0"), tf.as_string(n > 0)],
            tf.as_string(tf.complex(x, x), precision=1),
        ],
        floats(3) * 100,
        np.int32([-3, 12]),
    ),
    "to_number": Record(
        "StringToNumber",
        lambda s: [tf.string_to_number(s), tf.string_to_number(s[:2], tf.int64)],
        np.array([b" 12", b"-3", b"1e3"], object),
    ),
    "join": Record(
        "StringJoin ReduceJoin UnsortedSegmentJoin",
        lambda s: [
            tf.string_join([s, "-", s], "/"),
            *[tf.reduce_join(s, axis, separator="+") for axis in (None, 0, -1, [0, 1], [1, 0])],
            tf.reduce_join(s, 1, keep_dims=True),
            tf.reshape(tf.strings.unsorted_segment_join(s, [2, 2], 3, "+"), [3, 2]),
        ],
        WORDS,
    ),
    "split": Record(
        "StringSplit StringSplitV2",
        lambda s: [
            *[tf.string_split(s, sep, skip) for sep in (" ", ", ", "") for skip in (True, False)],
            *[tf.strings.split(s, sep, most) for sep in (None, ",", "<>") for most in (-1, 1)],
            tf.compat.v2.strings.split(s[0], ","),
            tf.strings.bytes_split(s[0]),
        ],
        LINES,
    ),
    "parts": Record(
        "Substr StringLength StringStrip StringLower StringUpper",
        lambda s: [
            *[
                tf.substr(s, 0, 3),
                tf.substr(s[0], [-2, 1], [9, -1]),
                tf.substr(s[1, 1], 1, 2, unit="UTF8_CHAR"),
            ],
            *[tf.strings.length(s), tf.strings.length(s, unit="UTF8_CHAR"), tf.string_strip(s)],
            *[tf.strings.lower(s), tf.strings.upper(s), tf.strings.upper(s, "utf-8")],
        ],
        WORDS,
    ),
    "patterns": Record(
        "StaticRegexReplace RegexReplace StaticRegexFullMatch RegexFullMatch",
        lambda s: [
            *[tf.regex_replace(s, pattern, rewrite) for pattern, rewrite in PATTERNS],
            tf.regex_replace(s, tf.constant("l"), "L", replace_global=False),
            *[tf.strings.regex_full_match(s, pattern) for pattern in (r"\w*", tf.constant("h.llo.*"))],
        ],
        WORDS,
    ),
    "format": Record(
        "StringFormat",
        lambda x, s: tf.strings.format("{} and {}!", [x, s], summarize=2),
        ints(2, 7),
        WORDS[0],
    ),
    "base64": Record(
        "EncodeBase64 DecodeBase64",
        lambda s: [tf.encode_base64(s, pad=True), tf.decode_base64(tf.encode_base64(s))],
        EVERY_LENGTH[:6],
    ),
    "hashes": Record(
        "StringToHashBucketFast StringToHashBucket StringToHashBucketStrong",
        lambda s: [
            tf.string_to_hash_bucket_fast(s, 1000003),
            tf.string_to_hash_bucket(s[:20], 1000003),
            tf.string_to_hash_bucket_strong(s[:20], 1000003, [1, 2**40]),
        ],
        EVERY_LENGTH,
    ),
    "fingerprint": Record(
        "Fingerprint", lambda s, x: [tf.fingerprint(y) for y in (s, s[0], s[:, :1], x)], WORDS, ints(2, 3)
    ),
    "cross": Record("SparseCross", crosses, LINES, ints(4, 2, low=-2)),
    "unicode": Record("UnicodeDecodeWithOffsets UnicodeEncode UnicodeTranscode", unicode, BROKEN),
    "ngrams": Record("StringNGrams", ngrams, LINES),
}
