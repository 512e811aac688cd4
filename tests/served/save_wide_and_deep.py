"""`save_wide_and_deep.py ROOT` trains a canned Estimator, and exports it as ROOT/wide_and_deep."""

import json
import os
import shutil
import sys
import tempfile

import numpy as np
import served_cases
import tensorflow as tf

SCHOOLS = ["none", "school", "college", "doctorate"]
TRADES = ["baker", "clerk", "farmer", "nurse", "pilot", "crêpier"]


def people(count, seed):
    """Some have an unknown word, several skills or none."""
    random = np.random.RandomState(seed)
    return [
        {
            "age": float(random.randint(18, 70)),
            "hours": round(random.uniform(0, 2), 2),
            "children": int(random.randint(4)),
            "school": str(random.choice([*SCHOOLS, "other"])),
            "trade": str(random.choice([*TRADES, "diver"])),
            "skills": [f"skill {n}" for n in random.randint(0, 30, (row + 1) % 4)],
        }
        for row in range(count)
    ]


def serialized(people):
    examples = [tf.train.Example() for _ in people]
    for example, person in zip(examples, people):
        feature = example.features.feature
        for name in ("age", "hours"):
            feature[name].float_list.value.append(person[name])
        feature["children"].int64_list.value.append(person["children"])
        for name in ("school", "trade"):
            feature[name].bytes_list.value.append(person[name].encode())
        feature["skills"].bytes_list.value.extend(skill.encode() for skill in person["skills"])
    return np.array([example.SerializeToString() for example in examples], object)


def columns(vocabulary):
    column = tf.feature_column
    ages = column.bucketized_column(column.numeric_column("age"), [25, 35, 50, 65])
    children = column.categorical_column_with_identity("children", 4)
    school = column.categorical_column_with_vocabulary_list("school", SCHOOLS)
    trade = column.categorical_column_with_vocabulary_file("trade", vocabulary, num_oov_buckets=2)
    skills = column.categorical_column_with_hash_bucket("skills", 17)
    crosses = [column.crossed_column(["school", "trade"], 23), column.crossed_column([ages, school], 19)]
    deep = [column.embedding_column(trade, 4), column.embedding_column(skills, 3)]
    deep += [column.numeric_column("hours"), column.indicator_column(school)]
    return [ages, children, school, trade, skills, *crosses], deep


def save(folder, scratch):
    with open(scratch + "/trades.txt", "w", encoding="utf-8") as file:
        file.write("\n".join(TRADES) + "\n")
    wide, deep = columns(scratch + "/trades.txt")
    spec, taught = tf.feature_column.make_parse_example_spec(wide + deep), people(64, 0)
    labels = ["high" if person["age"] * person["hours"] > 40 else "low" for person in taught]
    estimator = tf.estimator.DNNLinearCombinedClassifier(
        linear_feature_columns=wide,
        linear_optimizer=tf.train.FtrlOptimizer(0.1),
        dnn_feature_columns=deep,
        dnn_hidden_units=[16, 8],
        dnn_optimizer=tf.train.AdagradOptimizer(0.02),
        label_vocabulary=["low", "high"],
        config=tf.estimator.RunConfig(scratch + "/run", tf_random_seed=1),
    )
    estimator.train(lambda: (tf.parse_example(serialized(taught), spec), tf.constant(labels)), steps=20)
    receiver = tf.estimator.export.build_parsing_serving_input_receiver_fn(spec)
    shutil.copytree(
        estimator.export_saved_model(scratch + "/out", receiver).decode(), folder + "/saved_model"
    )

    batches = [people(1, 1), people(5, 2)]
    signatures = {"serving_default": "inputs", "predict": "examples", "regression": "inputs"}
    served_cases.record(
        folder, [(name, {key: serialized(x)}) for name, key in signatures.items() for x in batches]
    )
    with open(folder + "/features.json", "w") as file:
        json.dump(batches[-1], file)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        save(os.path.join(sys.argv[1], "wide_and_deep"), scratch)
