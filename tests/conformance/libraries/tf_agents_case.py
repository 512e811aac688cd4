"""TF-Agents in graph mode: a driver fills a replay buffer, and agents train from it."""

REQUIRES = [
    "tf-agents==0.3.0",
    "gin-config==0.1.3",
    "gym==0.15.7",
    "tensorflow-probability==0.8.0",
    "cloudpickle==1.1.1",
    "decorator==4.4.2",
    "gast==0.2.2",
]

import tempfile

import numpy as np
import tensorflow as tf
from library_tools import describe, overwrite
from tf_agents.agents.dqn import dqn_agent
from tf_agents.agents.ppo import ppo_agent
from tf_agents.drivers import dynamic_step_driver
from tf_agents.environments import suite_gym, tf_py_environment
from tf_agents.networks import actor_distribution_network, q_network, value_network
from tf_agents.policies import greedy_policy
from tf_agents.replay_buffers import tf_uniform_replay_buffer
from tf_agents.utils import common

RTOL, ATOL = 2e-3, 2e-4
tf.enable_resource_variables()


def run(make, experience_of):
    with tf.Session() as sess, tempfile.TemporaryDirectory() as folder:
        task = suite_gym.load("CartPole-v0")
        task.seed(0)
        env = tf_py_environment.TFPyEnvironment(task)
        agent, policy = make(env)
        buffer = tf_uniform_replay_buffer.TFUniformReplayBuffer(agent.collect_data_spec, 1, 10)
        collect = dynamic_step_driver.DynamicStepDriver(env, policy, [buffer.add_batch], num_steps=4).run()
        start, step = agent.initialize(), agent.train(experience_of(buffer.gather_all()))
        checkpointer = common.Checkpointer(folder, agent=agent, buffer=buffer)
        common.initialize_uninitialized_variables(sess)
        overwrite(sess, tf.trainable_variables())
        sess.run(start)
        sess.run(collect)
        losses = np.array([sess.run(step.loss) for _ in range(2)])
        checkpointer.save(1)
        return describe(tf.trainable_variables()), sess.run(buffer.gather_all().action), losses


def case_deep_q():
    def make(env):
        net = q_network.QNetwork(env.observation_spec(), env.action_spec(), fc_layer_params=(4,))
        agent = dqn_agent.DqnAgent(
            env.time_step_spec(), env.action_spec(), net, tf.train.GradientDescentOptimizer(0.1)
        )
        return agent, agent.policy

    def pairs(steps):
        return tf.nest.map_structure(lambda x: tf.stack([x[0, :-1], x[0, 1:]], 1), steps)

    return run(make, pairs)


def case_proximal_policy():
    def make(env):
        seen, actions = env.observation_spec(), env.action_spec()
        actor = actor_distribution_network.ActorDistributionNetwork(seen, actions, fc_layer_params=(4,))
        critic = value_network.ValueNetwork(seen, fc_layer_params=(4,))
        optimizer = tf.train.GradientDescentOptimizer(0.01)
        agent = ppo_agent.PPOAgent(env.time_step_spec(), actions, optimizer, actor, critic, num_epochs=1)
        return agent, greedy_policy.GreedyPolicy(agent.collect_policy)

    return run(make, lambda steps: steps)
