#include "ops/catalog.h"
#include "tests/fuzz/recipe.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

static const char *const TYPES[] = {"float32", "float64", "float16", "bfloat16", "complex64", "complex128", "int32",
                                    "int64",   "int64",   "int64",   "uint8",    "int8",      "int16",      "uint16",
                                    "uint32",  "uint64",  "bool",    "string",   "variant",   "resource"};
static const char *const REALS_SPELLED[] = {"nan",  "inf",   "-inf",  "0.0", "-0.5", "0.5",
                                            "1e30", "-1e30", "1e-30", "3e9", "1e19", "1.5"};
static const char *const MARKS[] = {"", "~", "~", "?", "??", "*", "*"};

typedef struct Span {
    int start, end;
} Span;

static const char *spliced(Arena *arena, const char *word, Span span, const char *text) {
    return formatted(arena, "%.*s%s%s", span.start, word, text, word + span.end);
}

static const char *part_of(Arena *arena, const char *word, Span span) {
    return substring(arena, word + span.start, span.end - span.start);
}

static const char *integer_text(Arena *arena, int64_t number) {
    return formatted(arena, "%" PRId64, number);
}

/* Finds the first number at or after a position. The span is empty if there is none. */
static Span number_from(const char *word, int at) {
    for (at = (int)max_i64(at, 1); word[at - 1] && word[at]; at++) {
        const bool follows_dots = at > 1 && starts_with(word + at - 2, "..");
        char *end = NULL;
        strtod(word + at, &end);
        if ((strchr("[,=:", word[at - 1]) || follows_dots) && end > word + at) {
            return (Span){at, (int)(end - word) - (end[-1] == '.')};
        }
    }
    return (Span){0, 0};
}

static Span any_number(const char *word, Dice *dice) {
    Span chosen = {0, 0};
    int seen = 0;
    for (Span span = number_from(word, 0); span.end; span = number_from(word, span.end)) {
        chosen = roll(dice, ++seen) == 0 ? span : chosen;
    }
    return chosen;
}

static const char *other_number(Arena *arena, const char *number, Dice *dice) {
    if (roll(dice, strpbrk(number, ".en") ? 1 : 12) == 0) {
        return PICK(dice, REALS_SPELLED);
    }
    return integer_text(arena, roll(dice, 5) ? awkward_integer(dice) : strtoll(number, NULL, 10) + roll(dice, 3) - 1);
}

static const char *with_each_replaced(Arena *arena, const char *word, const char *old, const char *fresh) {
    for (Span span = number_from(word, 0); span.end; span = number_from(word, span.start + 1)) {
        word = str_equal(part_of(arena, word, span), old) ? spliced(arena, word, span, fresh) : word;
    }
    return word;
}

static const char *with_other_number(Arena *arena, const char *word, Dice *dice) {
    const Span span = any_number(word, dice);
    const char *old = part_of(arena, word, span);
    const char *fresh = other_number(arena, old, dice);
    return !span.end       ? word
           : roll(dice, 3) ? spliced(arena, word, span, fresh)
                           : with_each_replaced(arena, word, old, fresh);
}

/* Lengthens or shortens a list: for a shape, that changes the rank. */
static const char *with_other_length(Arena *arena, const char *word, Dice *dice) {
    Span span = any_number(word, dice);
    if (!span.end) {
        const char *empty = strstr(word, "[]");
        return empty ? spliced(arena, word, (Span){empty + 1 - word, empty + 1 - word}, roll(dice, 2) ? "1" : "0")
                     : word;
    }
    const char *number = part_of(arena, word, span);
    if (!strchr("[,", word[span.start - 1])) {
        return word[span.start - 1] == '=' ? spliced(arena, word, span, formatted(arena, "[%s]", number)) : word;
    }
    if (roll(dice, 2)) {
        span.end += word[span.end] == ',';
        span.start -= word[span.end - 1] != ',' && word[span.start - 1] == ',';
        return spliced(arena, word, span, "");
    }
    for (int64_t added = roll(dice, 5) ? 1 : MAX_RANK - roll(dice, 6), i = 0; i < added; i++) {
        number = formatted(arena, "%s,%d", number, added > 1 ? 1 : (int)roll(dice, 4));
    }
    return spliced(arena, word, span, number);
}

/* Sizes that must agree change together. */
static void change_everywhere(Arena *arena, FuzzRecipe *recipe, const char *word, Dice *dice) {
    const char *old = part_of(arena, word, any_number(word, dice));
    const char *fresh = roll(dice, 3) ? integer_text(arena, awkward_integer(dice)) : "0";
    const bool is_huge = strlen(fresh) > 3;
    for (int i = 0; i < recipe->inputs.count + recipe->attrs.count; i++) {
        const bool is_input = i < recipe->inputs.count;
        const char **own = is_input ? &recipe->inputs.items[i] : &recipe->attrs.items[i - recipe->inputs.count];
        const char *before = *own;
        *own = with_each_replaced(arena, before, old, fresh);
        *own = is_input && is_huge && *own != before && **own != '*' ? formatted(arena, "*%s", *own) : *own;
    }
}

static const char *with_other_marks(Arena *arena, const char *word, Dice *dice) {
    return spliced(arena, word, (Span){0, (int)strspn(word, INPUT_MARKS)}, PICK(dice, MARKS));
}

static const char *with_type(Arena *arena, const char *word, const char *type) {
    return spliced(arena, word, (Span){(int)strspn(word, INPUT_MARKS), (int)strcspn(word, "[=")}, type);
}

static const char *with_other_range(Arena *arena, const char *word, Dice *dice) {
    const char *low = other_number(arena, "0", dice);
    const char *high = roll(dice, 2) ? low : other_number(arena, "0", dice);
    return strchr(word, '=') ? word : formatted(arena, "%.*s:%s..%s", (int)strcspn(word, ":"), word, low, high);
}

static void widen_indices(Arena *arena, FuzzRecipe *recipe) {
    for (int i = 0; i < recipe->inputs.count; i++) {
        const char **word = &recipe->inputs.items[i];
        *word = strstr(*word, "int32") ? with_type(arena, *word, "int64") : *word;
    }
}

static FuzzRecipe any_seed(Arena *arena, Dice *dice) {
    const Inputs seeds = target_seeds(&ops_target);
    return recipe_parse(arena, seeds.items[roll(dice, seeds.count)]);
}

static void mutate_input(Arena *arena, FuzzRecipe *recipe, Dice *dice) {
    const char **word = &recipe->inputs.items[roll(dice, recipe->inputs.count)];
    const int64_t way = roll(dice, 24);
    if (way < 7) {
        *word = with_other_number(arena, *word, dice);
    } else if (way < 11) {
        *word = with_other_length(arena, *word, dice);
    } else if (way < 15) {
        change_everywhere(arena, recipe, *word, dice);
    } else if (way < 18) {
        *word = with_other_marks(arena, *word, dice);
    } else if (way < 20) {
        *word = with_other_range(arena, *word, dice);
    } else if (way == 20) {
        *word = with_type(arena, *word, roll(dice, 6) ? PICK(dice, TYPES) : "list");
    } else if (way == 21) {
        widen_indices(arena, recipe);
    } else if (way == 22) {
        const FuzzRecipe other = roll(dice, 2) ? *recipe : any_seed(arena, dice);
        *word = other.inputs.count ? other.inputs.items[roll(dice, other.inputs.count)] : *word;
    } else if (roll(dice, 2)) {
        PUSH(arena, &recipe->inputs, *word);
    } else {
        *word = recipe->inputs.items[--recipe->inputs.count];
    }
}

/* Gives an attribute the value that it has in some seed. */
static const char *with_value_of_a_seed(Arena *arena, const char *word, Dice *dice) {
    const char *opening = formatted(arena, " %.*s=", (int)strcspn(word, "="), word);
    const Inputs seeds = target_seeds(&ops_target);
    for (int64_t i = 0, first = roll(dice, seeds.count); i < seeds.count; i++) {
        const char *found = strstr((const char *)seeds.items[(first + i) % seeds.count].data, opening);
        if (found) {
            return substring(arena, found + 1, strcspn(found + 1, " "));
        }
    }
    return word;
}

static const char *with_other_letter(Arena *arena, const char *word, Dice *dice) {
    static const char *const pieces[] = {"", "", "i", "j", "a", "N", "C", "...", ",", "->"};
    const int first = (int)strcspn(word, "'") + 1;
    const int at = first + (int)roll(dice, (int64_t)strlen(word) - first);
    return spliced(arena, word, (Span){at, at + (word[at] != '\'' && roll(dice, 2))}, PICK(dice, pieces));
}

static const char *with_other_value(Arena *arena, const char *word, Dice *dice) {
    const Span value = {(int)strcspn(word, "=") + 1, (int)strlen(word)};
    const char *text = strchr(word, '=') ? word + value.start : NULL;
    if (!text || roll(dice, 6) == 0 || (*text == '\'' && roll(dice, 2))) {
        return with_value_of_a_seed(arena, word, dice);
    }
    if (*text == '\'') {
        return with_other_letter(arena, word, dice);
    }
    if (str_equal(text, "true") || str_equal(text, "false") || str_equal(text, "unknown")) {
        return spliced(arena, word, value, *text == 'u' ? "[2,3]" : *text == 't' ? "false" : "true");
    }
    if (isalpha((uint8_t)*text) && !any_number(word, dice).end) {
        return spliced(arena, word, value, PICK(dice, TYPES));
    }
    return (*text == '[' && roll(dice, 5) == 0 ? with_other_length : with_other_number)(arena, word, dice);
}

/* Changes an attribute that the recipe has, or one of the op's defaults. */
static void mutate_attr(Arena *arena, FuzzRecipe *recipe, Dice *dice) {
    const Op *op = catalog_find(catalog_new(arena, NULL), recipe->op);
    const Strings defaults = words_of(arena, op ? op->attrs : NULL);
    if (defaults.count == 0) {
        return;
    }
    const char *chosen = defaults.items[roll(dice, defaults.count)];
    const char *opening = formatted(arena, "%.*s=", (int)strcspn(chosen, "="), chosen);
    int at = 0;
    while (at < recipe->attrs.count && !starts_with(recipe->attrs.items[at], opening)) {
        at++;
    }
    if (at == recipe->attrs.count) {
        PUSH(arena, &recipe->attrs, chosen);
    }
    recipe->attrs.items[at] = with_other_value(arena, recipe->attrs.items[at], dice);
    if (!strchr(recipe->attrs.items[at], '=') || roll(dice, 40) == 0) {
        recipe->attrs.items[at] = recipe->attrs.items[--recipe->attrs.count];
    }
}

void recipe_mutate(Arena *arena, FuzzRecipe *recipe, Dice *dice) {
    do {
        const int64_t way = roll(dice, 20);
        if (way == 0) {
            recipe->real = PICK(dice, TYPES);
        } else if (way < 7 || recipe->inputs.count == 0) {
            mutate_attr(arena, recipe, dice);
        } else {
            mutate_input(arena, recipe, dice);
        }
    } while (roll(dice, 2));
}
