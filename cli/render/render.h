/* Draws a document of tables as text, CSV or JSON. Nothing here knows a view. */
#pragma once

#include <stdio.h>

#include "cli/render/table.h"

enum audience {
    FOR_ALL,
    FOR_PEOPLE,   /* Text alone shows it. */
    FOR_PROGRAMS, /* All but text show it. */
};

struct section {
    const char *name; /* Its key in JSON and CSV, or its title in text. */
    enum audience audience;
    struct table table;
    bool has_stacks;   /* It has the columns that stack_text_print() needs. */
    text_list remarks; /* Text prints them under the table. */
};

struct counted {
    const char *name;
    uint64_t count;
};

/* All zeros is an empty one. */
struct document {
    const char *recording;
    const char *view;
    bool complete;
    double timeline_coverage;
    ARRAY(struct counted) analysis; /* What an analysis covers, if the rows come from one. */
    bool composite;                 /* It has any number of sections, and not exactly one. */
    text_list headings;             /* What text starts with. */
    text_list alerts;               /* Sentences that come before the tables. */
    text_list findings;             /* Text lists them next. Programs get them as a section. */
    ARRAY(struct section) sections;
    text_list notes;      /* Sentences that come after them. */
    size_t warning_count; /* So many of the first notes say what the rows lack. */
};

void document_finish(struct document *document);

/* What text has to fit into. */
struct screen {
    size_t width;
    size_t rows; /* Of one table. */
    bool colour;
};

/* Returns the terminal's size if the stream is one, and else a fixed size with no colour. */
struct screen screen_of(FILE *stream);

struct format {
    const char *name;
    bool shows_notes_to_people;
    void (*render)(const struct document *document, const struct screen *screen, FILE *stream);
};

extern const struct format text_output;
extern const struct format csv_output;
extern const struct format json_output;

/* It has no `render`, since cli/page/ draws more than one document. `formats` leaves it out. */
extern const struct format html_output;

/* Ended by null. */
extern const struct format *const formats[];
