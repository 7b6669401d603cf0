/* Finds the sites of a derivative: the nodes whose rules cannot be trusted at certain operands. */
#ifndef GTAPE_AUTODIFF_SITES_H
#define GTAPE_AUTODIFF_SITES_H

#include "autodiff/walk.h"

/* Adds the sites of a finished walk to the tape's singularities, and the nodes that count them to its graph. */
void find_sites(const Activity *activity);

/* The search, as it stands at one node. The rest of this file is for the functions that know one op's sites. */
typedef struct SiteSearch {
    const Activity *activity;
    Graph *graph;
    const Node *node;
    const Origin *origin;
    const Value *supports;
    /* By value id, the lowest order at which a guard on the value would protect some site, or 0 for none. */
    uint8_t *guard_orders;
} SiteSearch;

/* Adds a site, whose operands are those for which `is_hit` is true. If `like` is not NULL, it is the output that
 * `is_hit` broadcasts to, and its mask applies. */
SingularSite *add_site(const SiteSearch *s, SiteKind kind, int order, Value is_hit, Value like);
Value count_hits(const SiteSearch *s, Value is_hit, Value like);

/* Moves the search to a node, to which the sites that are added next belong. */
void stand_at(SiteSearch *s, const Node *n);

/* Notes that a guard on `x` would protect a site of this order. An order of 0 notes nothing. */
void note_guardable(const SiteSearch *s, Value x, int order);

/* This comes last, and adds the guards on what was so noted. */
void guard_sites(SiteSearch *s);

void twin_kink_sites(SiteSearch *s);
void spectrum_sites(const SiteSearch *s);
void qr_sites(const SiteSearch *s);
void determinant_sites(const SiteSearch *s);
void log_determinant_sites(const SiteSearch *s);

#endif
