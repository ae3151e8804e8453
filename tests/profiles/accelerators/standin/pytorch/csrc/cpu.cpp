#include <cblas.h>
#include <omp.h>
#include <pocket.h>

#include <vector>

double squares(int count) {
  std::vector<double> values(count);
#pragma omp parallel for
  for (int i = 0; i < count; i++) values[i] = i + POCKET_FIRST;
  return cblas_ddot(count, values.data(), 1, values.data(), 1);
}
