"""Noughts and crosses. Run `sengi evolve examples/noughts.py:task --report noughts.html`."""

import numpy as np

import sengi as sg

LINES = np.array([[0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 3, 6], [1, 4, 7], [2, 5, 8], [0, 4, 8], [2, 4, 6]])


def see(board):
    """Each player sees its own marks as 1, and in which lines it and the other have two, with the third square free."""
    totals = board[LINES].sum(axis=1)
    return (board, totals == 2, totals == -2), (-board, totals == -2, totals == 2)


def reset(random):
    board = np.zeros(9)  # a cross is 1, and a nought is −1
    return (board, 1), see(board)


def step(state, actions, random):
    board, turn = state
    board[np.where(turn == 1, *actions)] = turn
    wins = (board[LINES].sum(axis=1) == 3 * turn).any()
    return (board, -turn), see(board), wins * turn, wins | board.all()


def legal(observation):
    return observation[0] == 0


def draw(state):
    board, squares = state[0], np.arange(9)
    x, y = squares % 3 / 3, squares // 3 / 3
    return [
        sg.shapes.rectangle(x + 0.01, y + 0.01, 0.313, 0.313, colour="white", action=squares),
        sg.shapes.text(x + 1 / 6, y + 1 / 6, "X", size=0.25, colour="player", opacity=board == 1),
        sg.shapes.text(x + 1 / 6, y + 1 / 6, "O", size=0.25, colour="rival", opacity=board == -1),
    ]


task = sg.tasks.Match(reset, step, actions=9, steps=9, legal=legal, draw=draw, pace=2)
