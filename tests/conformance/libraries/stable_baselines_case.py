"""Stable Baselines: each algorithm learns on a small task, and is saved and loaded."""

REQUIRES = ["stable-baselines==2.10.2", "gym==0.15.7", "cloudpickle==2.2.1"]
NEEDS = ["scipy", "pandas", "matplotlib"]

import glob
import os
import tempfile

import gym
import numpy as np
import tensorflow as tf
from library_tools import describe, do_without, normal, overwrite

do_without("cv2")
import stable_baselines as sb
from stable_baselines import logger

RTOL, ATOL = 2e-3, 2e-4


def fixed(kind, policy, task, **options):
    model = kind(policy, gym.make(task), seed=0, n_cpu_tf_sess=1, **options)
    with model.graph.as_default():
        overwrite(model.sess, tf.trainable_variables())
    return model


def learn_and_reload(model, steps):
    """Actions are drawn at random, so what is learnt is compared only with its reloaded copy."""
    seen = normal(model.n_envs or 1, *model.observation_space.shape)
    first = model.predict(seen, deterministic=True)[0]
    before = model.get_parameters()
    model.learn(steps)
    after = model.get_parameters()
    with tempfile.TemporaryDirectory() as folder:
        model.save(os.path.join(folder, "model.zip"))
        loaded = type(model).load(os.path.join(folder, "model.zip"))
    return {
        "variables": describe(model.get_parameter_list()),
        "first": first,
        "moved": any((before[name] != after[name]).any() for name in after),
        "finite": all(np.isfinite(value).all() for value in after.values()),
        "reloaded": all((after[name] == value).all() for name, value in loaded.get_parameters().items()),
    }


def case_ppo_step():
    model = fixed(
        sb.PPO2, "MlpPolicy", "CartPole-v1", n_steps=8, nminibatches=1, policy_kwargs={"layers": [4]}
    )
    batch = (
        normal(8, 4),
        normal(8, seed=1),
        np.zeros(8, bool),
        np.arange(8) % 2,
        normal(8, seed=2),
        np.full(8, 0.7),
    )
    losses = [model._train_step(0.01, 0.2, *batch, update=1, writer=None, cliprange_vf=0.2) for _ in range(3)]
    return np.array(losses), model.action_probability(normal(2, 4)), learn_and_reload(model, 16)


def case_recurrent_a2c():
    options = {"n_steps": 3, "policy_kwargs": {"layers": [4], "n_lstm": 3}}
    return learn_and_reload(fixed(sb.A2C, "MlpLnLstmPolicy", "CartPole-v1", **options), 9)


def case_dqn():
    options = {
        "learning_starts": 8,
        "batch_size": 4,
        "prioritized_replay": True,
        "policy_kwargs": {"layers": [4]},
    }
    return learn_and_reload(fixed(sb.DQN, "MlpPolicy", "CartPole-v1", **options), 16)


def case_sac():
    options = {"learning_starts": 8, "batch_size": 4, "policy_kwargs": {"layers": [4]}}
    return learn_and_reload(fixed(sb.SAC, "MlpPolicy", "Pendulum-v0", **options), 12)


def case_acer():
    options = {"n_steps": 4, "replay_start": 4, "policy_kwargs": {"layers": [4]}}
    return learn_and_reload(fixed(sb.ACER, "MlpPolicy", "CartPole-v1", **options), 12)


def case_acktr():
    options = {"n_steps": 4, "policy_kwargs": {"layers": [4]}}
    return learn_and_reload(fixed(sb.ACKTR, "MlpPolicy", "CartPole-v1", **options), 60)


def case_logger():
    with tempfile.TemporaryDirectory() as folder:
        output = logger.make_output_format("tensorboard", folder)
        output.writekvs({"reward": 2.5})
        output.close()
        (log,) = glob.glob(os.path.join(folder, "tb", "events.out.tfevents.*"))
        return [
            [e.step, v.tag, v.simple_value] for e in tf.train.summary_iterator(log) for v in e.summary.value
        ]
