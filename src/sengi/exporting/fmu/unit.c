/* The co-simulation functions of FMI 2.0, around a network that sengi exported.

   The network takes a step at the start and after each SAMPLE_TIME, with the inputs of that moment, and its
   outputs hold until the next. Value references count the inputs, the outputs, and then any first outputs. */

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "facts.h"

/* A tool that links several units into one program defines the prefix. */
#ifdef FMI2_FUNCTION_PREFIX
#define JOINED(a, b) a##b
#define PREFIXED(a, b) JOINED(a, b)
#define FMI(type, name) type PREFIXED(FMI2_FUNCTION_PREFIX, fmi2##name)
#elif defined(_WIN32)
#define FMI(type, name) __declspec(dllexport) type fmi2##name
#else
#define FMI(type, name) __attribute__((visibility("default"))) type fmi2##name
#endif

#define VALUES (INPUTS + OUTPUTS + STARTS)
#define SNAP 0.01 /* of a sample time: how near a multiple a step must be to count as one */
#define TINY 1e-6

enum { OK = 0, DISCARD = 2, FAILED = 3 };
enum { CO_SIMULATION = 1 };

typedef struct {
    void (*log)(void *, const char *, int, const char *, const char *, ...);
    void *(*allocate)(size_t, size_t);
    void (*release)(void *);
    void (*finished)(void *, int);
    void *environment;
} Callbacks;

typedef struct {
    double values[VALUES];
    double wait; /* sample times until the next step */
    bool running;
    MEMORY memory;
} State;

typedef struct {
    State now, trial;
    Callbacks callbacks;
    char name[];
} Unit;

static const double start_values[VALUES] = START_VALUES;

static int fail(const Unit *unit, const char *reason) {
    if (unit->callbacks.log) unit->callbacks.log(unit->callbacks.environment, unit->name, FAILED, "logStatusError", reason);
    return FAILED;
}

static void begin(State *state) {
    memset(state, 0, sizeof *state);
    memcpy(state->values, start_values, sizeof start_values);
    RESET(&state->memory);
}

/* Outputs that were told where to start are first fed back for a warm-up. */
static void take_step(State *state) {
    const double *starts = state->values + INPUTS + OUTPUTS;
    ARGUMENT x[INPUTS + 1], y[OUTPUTS], measured[OUTPUTS];
    bool is_told = false;
    for (int i = 0; i != INPUTS; i++) x[i] = (ARGUMENT)state->values[i];
    for (int i = 0; i != STARTS; i++) {
        measured[i] = (ARGUMENT)starts[i];
        is_told |= starts[i] != start_values[INPUTS + OUTPUTS + i];
    }
    for (long t = 0; is_told && !state->running && t < WARMUP; t++) STEP(&state->memory, x, measured, y);
    STEP(&state->memory, x, NULL, y);
    for (int i = 0; i < OUTPUTS; i++) state->values[INPUTS + i] = (double)y[i];
    state->running = true;
    (void)measured;
}

FMI(const char *, GetTypesPlatform)(void) { return "default"; }
FMI(const char *, GetVersion)(void) { return "2.0"; }

FMI(int, Reset)(Unit *unit) {
    begin(&unit->now);
    return OK;
}

FMI(void *, Instantiate)(const char *name, int type, const char *guid, const char *resources,
                         const Callbacks *callbacks, int visible, int logging) {
    (void)resources, (void)visible, (void)logging;
    if (!name || type != CO_SIMULATION || !guid || strcmp(guid, GUID)) return NULL;
    if (!callbacks || !callbacks->allocate || !callbacks->release) return NULL;
    Unit *unit = callbacks->allocate(1, sizeof *unit + strlen(name) + 1);
    if (!unit) return NULL;
    unit->callbacks = *callbacks;
    strcpy(unit->name, name);
    begin(&unit->now);
    return unit;
}

FMI(void, FreeInstance)(Unit *unit) {
    if (unit) unit->callbacks.release(unit);
}

FMI(int, SetReal)(Unit *unit, const unsigned *references, size_t count, const double *values) {
    for (size_t i = 0; i < count; i++) {
        long long place = references[i];
        bool is_start = place >= INPUTS + OUTPUTS && place < VALUES && !unit->now.running;
        if (place >= INPUTS && !is_start) return fail(unit, "Only an input can be set, or a first output before a run.");
        if (!isfinite(values[i]) && !(TAKES_GAPS && isnan(values[i]))) return fail(unit, "A value is not finite.");
    }
    for (size_t i = 0; i < count; i++) unit->now.values[references[i]] = values[i];
    return OK;
}

/* When a step is due, the outputs are those that it will give. It is tried on a copy, since the inputs may yet change. */
FMI(int, GetReal)(Unit *unit, const unsigned *references, size_t count, double *values) {
    const State *shown = &unit->now;
    if (!WARMUP || shown->wait < TINY) {
        unit->trial = unit->now;
        take_step(&unit->trial);
        shown = &unit->trial;
    }
    for (size_t i = 0; i < count; i++) {
        if (references[i] >= VALUES) return fail(unit, "There is no such value reference.");
        values[i] = shown->values[references[i]];
    }
    return OK;
}

FMI(int, DoStep)(Unit *unit, double time, double size, int is_final) {
    State *state = &unit->now;
    double span = size / SAMPLE_TIME, whole = floor(span + 0.5);
    (void)time, (void)is_final;
    if (!WARMUP) return OK;
    if (!(span >= 0 && span < 1e9)) return fail(unit, "A step must be from 0 to a billion sample times long.");
    state->wait -= whole >= 1 && fabs(span - whole) < SNAP ? whole : span;
    for (; state->wait < -TINY; state->wait++) take_step(state);
    return OK;
}

FMI(int, GetFMUstate)(Unit *unit, State **saved) {
    if (!*saved && !(*saved = unit->callbacks.allocate(1, sizeof **saved))) return fail(unit, "Out of memory.");
    **saved = unit->now;
    return OK;
}

FMI(int, SetFMUstate)(Unit *unit, const State *saved) {
    unit->now = *saved;
    return OK;
}

FMI(int, FreeFMUstate)(Unit *unit, State **saved) {
    if (*saved) unit->callbacks.release(*saved);
    *saved = NULL;
    return OK;
}

/* The standard asks for all the rest, though this unit has nothing for them to do. */
#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif
#define NO_VALUES(name, type) \
    FMI(int, name)(Unit *unit, const unsigned *references, size_t count, type *values) { \
        return count ? fail(unit, "This unit has real values alone.") : OK; \
    }
#define NO_STATUS(name, type) \
    FMI(int, name)(Unit *unit, int kind, type *value) { return DISCARD; }
#define UNSUPPORTED(name, ...) \
    FMI(int, name)(__VA_ARGS__) { return fail(unit, "This unit does not support fmi2" #name "."); }

FMI(int, SetDebugLogging)(Unit *unit, int on, size_t count, const char *const *categories) { return OK; }
FMI(int, SetupExperiment)(Unit *unit, int has_tolerance, double tolerance, double start, int stops, double stop) { return OK; }
FMI(int, EnterInitializationMode)(Unit *unit) { return OK; }
FMI(int, ExitInitializationMode)(Unit *unit) { return OK; }
FMI(int, Terminate)(Unit *unit) { return OK; }
NO_VALUES(GetInteger, int)
NO_VALUES(GetBoolean, int)
NO_VALUES(GetString, const char *)
NO_VALUES(SetInteger, const int)
NO_VALUES(SetBoolean, const int)
NO_VALUES(SetString, const char *const)
NO_STATUS(GetStatus, int)
NO_STATUS(GetRealStatus, double)
NO_STATUS(GetIntegerStatus, int)
NO_STATUS(GetBooleanStatus, int)
NO_STATUS(GetStringStatus, const char *)
UNSUPPORTED(CancelStep, Unit *unit)
UNSUPPORTED(SerializedFMUstateSize, Unit *unit, void *state, size_t *size)
UNSUPPORTED(SerializeFMUstate, Unit *unit, void *state, char *bytes, size_t size)
UNSUPPORTED(DeSerializeFMUstate, Unit *unit, const char *bytes, size_t size, void **state)
UNSUPPORTED(SetRealInputDerivatives, Unit *unit, const unsigned *references, size_t count, const int *orders,
            const double *values)
UNSUPPORTED(GetRealOutputDerivatives, Unit *unit, const unsigned *references, size_t count, const int *orders,
            double *values)
UNSUPPORTED(GetDirectionalDerivative, Unit *unit, const unsigned *unknowns, size_t unknown_count, const unsigned *knowns,
            size_t known_count, const double *seeds, double *slopes)
