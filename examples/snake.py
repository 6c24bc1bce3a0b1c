"""Snake on a grid of 10 by 10. Run `sengi evolve examples/snake.py:task --report snake.html`."""

import numpy as np

import sengi as sg

SIZE, PATIENCE = 10, 100  # squares along a side, and steps that the snake lasts without food
PLACES = np.arange(SIZE)


def see(body, x, y, dx, dy, food_x, food_y):
    """For the left, ahead and the right: whether it is blocked, how much room there is, and whether food lies there."""
    row, column = np.where(body[y] > 0, PLACES - x, np.nan), np.where(body[:, x] > 0, PLACES - y, np.nan)
    east, west = np.where(row > 0, row, SIZE - x).min(), np.where(row < 0, -row, x + 1).min()
    north, south = np.where(column > 0, column, SIZE - y).min(), np.where(column < 0, -column, y + 1).min()
    ways_x, ways_y = sg.array([-dy, dx, dy]), sg.array([dx, dy, -dx])
    room = np.select([ways_x > 0, ways_x < 0, ways_y > 0], [east, west, north], south)
    return room == 1, room, np.sign(ways_x * (food_x - x) + ways_y * (food_y - y))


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
