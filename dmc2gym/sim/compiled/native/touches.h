// Which of an env's geoms touch, for a form that asks. It is `read_data` of tasks/touches.py.

#pragma once

#include <vector>

#include "mujoco.h"

namespace dmc2gym {

struct Touch {
  std::vector<char> is_geom, is_other;  // by the geom's id
  bool* results;                        // for each env
};

struct Touches {
  std::vector<Touch> asked;
  // In bytes: where mjData has its contacts and their number, and where each has its two geoms.
  int contacts_at = 0, count_at = 0, contact_size = 0, geoms_at = 0;

  void note(Data* data, int env) const {
    for (const Touch& touch : asked) touch.results[env] = is_among_contacts(touch, data);
  }

 private:
  bool is_among_contacts(const Touch& touch, Data* data) const {
    char* contact = field_at<char*>(data, contacts_at);
    for (int left = field_at<int>(data, count_at); left > 0; --left, contact += contact_size) {
      const auto [one, other] = field_at<int[2]>(contact, geoms_at);
      if (one < 0 || other < 0) continue;  // a flex
      if (touch.is_geom[one] && touch.is_other[other]) return true;
      if (touch.is_geom[other] && touch.is_other[one]) return true;
    }
    return false;
  }
};

}  // namespace dmc2gym
