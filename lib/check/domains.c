/* Searches for the ranges of numbers on which a graph gives no NaN. */
#include "check/sampler.h"

/* Past this many inputs, they all take one domain. */
enum { MOST_SEARCHED_APART = 16 };

typedef struct DomainSearch {
    const Sampler *sampler;
    const Evaluator *evaluator;
    int setting;
    int *domains;
} DomainSearch;

int searched_apart(const Sampler *s) {
    return s->unfed.count > 1 && s->unfed.count <= MOST_SEARCHED_APART ? s->unfed.count : 0;
}

static Soundness try_domains(const DomainSearch *d) {
    Arena *scratch = arena_child(d->sampler->arena);
    const PointDraw draw = plain_draw(d->sampler, scratch, d->domains, d->setting);
    const Soundness soundness = soundness_of(d->sampler, d->evaluator, &draw);
    arena_free(scratch);
    return soundness;
}

static void set_domains(const DomainSearch *d, int domain) {
    for (int i = 0; i < d->sampler->unfed.count; i++) {
        d->domains[i] = domain;
    }
}

/* Gives one input the first domain before `end` that makes no NaN. False, with its domain as it was, if none does. */
static bool finds_own_domain(const DomainSearch *d, int input, int end) {
    const int before = d->domains[input];
    for (d->domains[input] = 0; d->domains[input] < end; d->domains[input]++) {
        if (d->domains[input] != before && try_domains(d) > HAS_NAN) {
            return true;
        }
    }
    d->domains[input] = before;
    return false;
}

/* Tries one domain for all inputs but one. */
static bool finds_mixed_domains(const DomainSearch *d) {
    for (int common = 0; common < DOMAIN_COUNT; common++) {
        set_domains(d, common);
        for (int i = 0; i < searched_apart(d->sampler); i++) {
            if (finds_own_domain(d, i, DOMAIN_COUNT)) {
                return true;
            }
        }
    }
    return false;
}

FlagSetting search_domains(const Sampler *s, const Evaluator *evaluator, int setting) {
    const DomainSearch d = {s, evaluator, setting, NEW_ARRAY(s->arena, int, s->unfed.count)};
    int runnable = -1;
    Soundness soundness = DOES_NOT_RUN;
    for (int common = 0; common < DOMAIN_COUNT && soundness <= HAS_NAN; common++) {
        set_domains(&d, common);
        soundness = try_domains(&d);
        if (soundness > HAS_NAN && common == 0) {
            return (FlagSetting){d.domains, soundness};
        }
        runnable = runnable < 0 && soundness != DOES_NOT_RUN ? common : runnable;
    }
    if (soundness <= HAS_NAN && !finds_mixed_domains(&d)) {
        set_domains(&d, (int)max_i64(runnable, 0));
        return (FlagSetting){d.domains, try_domains(&d)};
    }
    /* One input's logarithm must not keep the others positive, where a rule may be wrong only below zero. */
    for (int i = 0; i < searched_apart(s); i++) {
        finds_own_domain(&d, i, d.domains[i]);
    }
    return (FlagSetting){d.domains, try_domains(&d)};
}
