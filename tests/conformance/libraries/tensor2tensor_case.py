"""tensor2tensor 1.14: data is generated, and a Transformer is trained, evaluated, saved and decoded."""

REQUIRES = [
    "tensor2tensor==1.14.1",
    "tensorflow-probability==0.7.0",
    "cloudpickle==1.2.2",
    "decorator==4.4.2",
    "gast==0.2.2",
    "gym==0.14.0",
    "gin-config==0.2.1",
    "mesh-tensorflow==0.1.4",
    "tensorflow-datasets==1.2.0",
    "tensorflow-gan==1.0.0.dev0",
    "tensorflow-metadata==0.14.0",
    "promise==2.3",
    "dill==0.3.1.1",
    "pypng==0.0.20",
    "tqdm==4.66.5",
    "termcolor==2.3.0",
    "six==1.17.0",
    "attrs==23.2.0",
    "wrapt==1.16.0",
    "sympy==1.10.1",
    "mpmath==1.3.0",
    "requests==2.31.0",
    "urllib3==1.26.20",
    "idna==3.7",
    "certifi==2024.8.30",
    "chardet==4.0.0",
    "google-api-python-client==1.7.11",
    "oauth2client==4.1.3",
    "httplib2==0.18.1",
    "uritemplate==3.0.1",
    "pyasn1==0.5.1",
    "pyasn1-modules==0.3.0",
    "rsa==4.9",
    "setuptools==68.0.0",  # For pkg_resources.
]
NEEDS = ["scipy", "psutil"]

import os
import tempfile

import numpy as np
import tensorflow as tf
from tensor2tensor.bin import t2t_decoder, t2t_trainer
from tensor2tensor.data_generators import algorithmic, problem_hparams
from tensor2tensor.utils import registry, trainer_lib

RTOL, ATOL = 1e-3, 1e-4
TINY = (
    "hidden_size=8,filter_size=8,num_heads=2,num_hidden_layers=1,batch_size=64,max_length=8,"
    "layer_prepostprocess_dropout=0,attention_dropout=0,relu_dropout=0"
)


@registry.register_problem
class ReverseDigits(algorithmic.AlgorithmicReverseDecimal40):
    train_length = dev_length = 5
    train_size, dev_size, num_shards = 24, 6, 1


def command(tool, **flags):
    for name, value in flags.items():
        setattr(tf.flags.FLAGS, name, value)
    with tf.Graph().as_default():
        tool.main([])


def case_the_trainer_saves_what_the_decoder_reads():
    data, output = tempfile.mkdtemp(), tempfile.mkdtemp()
    ReverseDigits().generate_data(data, data)  # As t2t-datagen does, whose flags clash with the trainer's.
    tf.flags.FLAGS(
        ["t2t", "--problem=reverse_digits", "--model=transformer", "--hparams_set=transformer_tiny"]
    )
    command(t2t_trainer, hparams=TINY, data_dir=data, output_dir=output, train_steps=2, eval_steps=1)
    latest = tf.train.latest_checkpoint(output)
    source, result = os.path.join(data, "source.txt"), os.path.join(data, "result.txt")
    with open(source, "w") as file:
        file.write("3 4 5\n6 7\n")
    command(t2t_decoder, decode_from_file=source, decode_to_file=result, decode_hparams="extra_length=2")
    with open(result) as file:
        return [os.path.basename(latest), dict(tf.train.list_variables(latest)), file.read().count("\n")]


def case_a_transformer_learns_and_searches():
    settings = trainer_lib.create_hparams("transformer_tiny", TINY)
    settings.problem_hparams = problem_hparams.test_problem_hparams(9, 9, settings)
    inputs, targets = tf.unstack(np.random.randint(2, 9, [2, 2, 4, 1, 1]).astype("int32"))
    given = {"inputs": inputs, "target_space_id": tf.constant(1)}
    model = registry.model("transformer")(settings, "train", settings.problem_hparams)
    loss = model(dict(given, targets=targets))[1]["training"]
    step = tf.train.GradientDescentOptimizer(0.01).minimize(loss)
    model.set_mode("infer")
    with tf.variable_scope(tf.get_variable_scope(), reuse=True):
        found = [model.infer(dict(given), decode_length=2, beam_size=size)["outputs"] for size in (1, 2)]
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for variable in sorted(tf.trainable_variables(), key=lambda variable: variable.name):
            variable.load(np.random.randn(*variable.shape.as_list()) / 3, session)
        return [[(session.run(loss), session.run(step))[0] for _ in range(3)], session.run(found)]
