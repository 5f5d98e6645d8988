/* What the samples of a search come to. For search.c alone.
 *
 * A shared machine jumps between speeds that lie further apart than the candidates do, and stays
 * at one for a few runs. So a run is compared only with those just before and after it. */
#pragma once

#include "statistics/search.h"

/* Sets every candidate's figures over the reference, and the noise. */
void search_fit_levels(search *state);
