"""Snake on a grid of 10 by 10. Run `sengi evolve examples/snake.py:task --report snake.html`."""

import numpy as np

import sengi as sg

SIZE, PATIENCE = 10, 100  # squares along a side, and steps that the snake lasts without food
PLACES = np.arange(SIZE)


def see(body, x, y, dx, dy, food_x, food_y):
    """Four senses for each way that the snake may go: to its left, ahead, and to its right."""
    taken, gaps = body > 0, sg.array([PLACES - x, x - PLACES, PLACES - y, y - PLACES])  # E, W, N and S
    lines = sg.array([taken[y]] * 2 + [taken[:, x]] * 2)
    room = np.where(lines & (gaps > 0), gaps, gaps.max(axis=1, keepdims=True) + 1).min(axis=1)
    counts = sg.array([taken.sum(axis=0)] * 2 + [taken.sum(axis=1)] * 2)
    crowding = (counts * (gaps > 0)).sum(axis=1) / counts[0].sum()  # the share of the snake on that side
    food = sg.array([food_x > x, food_x < x, food_y > y, food_y < y])
    ways = sg.lookup([[2, 0, 3], [3, 1, 2], [1, 2, 0], [0, 3, 1]], (dx + dy < 0) + 2 * abs(dy))
    return [sg.lookup(sense, ways) for sense in (room == 1, 1 / room, crowding, food)]


def reset(random):
    body = np.zeros((SIZE, SIZE))  # for each square, how many more steps the snake will cover it
    body[5, 2:5] = 1, 2, 3
    view = body, 4, 5, 1, 0, random.integers(5, SIZE), random.integers(SIZE)
    return (*view, 3, 0), see(sg.array(body), *view[1:])


def step(state, action, random):
    body, x, y, dx, dy, food_x, food_y, length, hunger = state
    dx, dy = sg.lookup([(-dy, dx), (dx, dy), (dy, -dx)], action)
    x, y = x + dx, y + dy
    eats = (x == food_x) & (y == food_y)
    body, length, hunger = np.maximum(body - 1 + eats, 0), length + eats, np.where(eats, 0, hunger + 1)
    dies = (x < 0) | (x >= SIZE) | (y < 0) | (y >= SIZE) | (body[y, x] > 0) | (hunger > PATIENCE)
    body[y, x] = length
    free_y, free_x = divmod(random.choice(SIZE * SIZE, p=body.ravel() == 0), SIZE)
    view = body, x, y, dx, dy, np.where(eats, free_x, food_x), np.where(eats, free_y, food_y)
    return (*view, length, hunger), see(*view), eats, dies


def draw(state):
    body, food_x, food_y, places = state[0], (state[5] + 0.5) / SIZE, (state[6] + 0.5) / SIZE, PLACES / SIZE
    snake = sg.shapes.rectangle(places, places[:, None], 0.095, 0.095, colour="player", opacity=body > 0)
    return [snake, sg.shapes.circle(food_x, food_y, 0.035, colour="goal")]


task = sg.tasks.Simulator(reset, step, actions=3, steps=2000, draw=draw, pace=6)
