"""Tensorforce: agents whose memories and optimizers are loops in the graph."""

REQUIRES = ["tensorforce==0.4.3"]

import os
import tempfile

import numpy as np
from library_tools import describe, normal, overwrite
from tensorforce import agents

RTOL, ATOL = 5e-3, 5e-4
STATES = normal(12, 3)
SPACES = {"states": {"type": "float", "shape": (3,)}, "network": [{"type": "dense", "size": 4}]}
LATEST = {"type": "latest", "include_next_states": False, "capacity": 20}


def run(kind, actions, **options):
    agent = kind(actions=actions, batching_capacity=4, **SPACES, **options)
    variables = agent.model.get_variables(include_submodules=True)
    overwrite(agent.model.session, variables)
    taken = []
    for turn, state in enumerate(STATES):
        taken.append(agent.act(state, deterministic=True))
        agent.observe(terminal=turn % 4 == 3, reward=float(state[0]))
    with tempfile.TemporaryDirectory() as folder:
        learnt = agent.model.session.run(variables)
        agent.save_model(os.path.join(folder, "agent"))
        overwrite(agent.model.session, variables)
        agent.restore_model(folder)
        restored = all((a == b).all() for a, b in zip(learnt, agent.model.session.run(variables)))
    agent.close()
    return describe(variables), np.array(taken), learnt, restored


def case_policy_gradient():
    return run(
        agents.VPGAgent,
        {"type": "float", "shape": ()},
        memory=LATEST,
        update_mode={"unit": "episodes", "batch_size": 1, "frequency": 1},
        optimizer={
            "type": "multi_step",
            "num_steps": 2,
            "optimizer": {"type": "adam", "learning_rate": 0.01},
        },
    )


def case_deep_q():
    return run(
        agents.DQNAgent,
        {"type": "int", "num_actions": 2},
        memory=dict(LATEST, include_next_states=True),
        update_mode={"unit": "timesteps", "batch_size": 3, "frequency": 4},
        double_q_model=True,
        optimizer={"type": "gradient_descent", "learning_rate": 0.1},
    )
