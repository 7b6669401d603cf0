/* Checks one model under the options of `gtape check`. worker.c runs this for each model. */
#include "cmd/gtape/check.h"

#include "cmd/gtape/request.h"
#include "session/check.h"

/* The words stand in the order of the bits in Requirements. */
Requirements parse_requirements(Arena *arena, const Strings *words, const char *place) {
    Requirements requirements = words->count ? 0 : NEEDS_FINITE | NEEDS_NUMERIC;
    for (int i = 0; i < words->count; i++) {
        const int number = choice_number(REQUIREMENT_WORDS, words->items[i]);
        if (!number) {
            fail(arena, "%s: --require: '%s' is not one of " REQUIREMENT_WORDS, place, words->items[i]);
        }
        requirements |= 1 << (number - 1);
    }
    return requirements;
}

ReportLines check_model(const Invocation *call, const char *path, KeptDevice *kept_device) {
    const Options *o = call->options;
    const Model *model = open_model(call, path);
    Request request = request_from_options(call);
    request.kept_device = kept_device;
    const CheckCriteria criteria = {
        {o->rtol, o->atol}, parse_requirements(call->arena, &o->require, model->source), o->claims};
    return session_check(call->arena, model, &request, &criteria);
}
