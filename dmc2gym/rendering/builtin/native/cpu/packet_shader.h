// Drawing packets in colour, with two shortcuts that change no byte.
//
// A limb covers few samples of any one packet, so shading it there would leave most lanes idle.
// Instead such packets wait, while their samples queue up for each solid. And where the frame's
// background shows just the sky, the sky's colour is read from the frame.

// Its memory is reused from frame to frame.
template <int kSamples>
struct WaitingRoom {
  static constexpr int kPackets = 128;
  static constexpr int kQueueLength = 512;

  struct Seat {
    Packet packet;
    bool is_over_sky;
    Samples<kSamples> samples;
  };

  Seat seats[kPackets];
  std::vector<LaneQueue<kQueueLength>> queues;  // for each of the view's opaque candidates
};

template <int kSamples>
class PacketShader {
 public:
  PacketShader(const Sight& sight, uint8_t* frame)
      : sight_(sight), frame_(frame), room_(this_threads_room()) {
    const size_t candidates = sight.view.opaque.all.size();
    if (room_.queues.size() < candidates) room_.queues.resize(candidates);
    empty_queues();
  }

  // `is_over_sky` says that the frame holds the sky's own colours there.
  SIMD_INLINE void draw(const Packet& packet, bool is_over_sky) {
    Seat& seat = room_.seats[waiting_];
    seat.packet = packet;
    seat.is_over_sky = is_over_sky;
    look_from_camera(sight_, packet, seat.samples);

    bool must_wait = false;
    bool is_full = waiting_ + 1 == Room::kPackets;
    for_each_seen(
        sight_, seat.samples, [&](const HitCandidate& hit, const auto& covered) SIMD_LAMBDA {
          if (hit.object->shape == kPlane) return;
          auto& queue = queue_of(hit);
          SolidSamples<kSamples>(hit, covered, seat.samples.depth).push_to(queue, sight_, packet);
          must_wait = true;
          is_full |= queue.size() + kSamples * kLanes > Room::kQueueLength;
        });
    if (!must_wait) return paint(seat);
    ++waiting_;
    if (is_full) finish();
  }

  // Draws the packets that are waiting.
  void finish() {
    for (const HitCandidate& hit : sight_.view.opaque.all) {
      shade_queue(Wanted::kColour, sight_, hit, queue_of(hit));
    }
    for (int i = 0; i < waiting_; ++i) paint(room_.seats[i]);
    waiting_ = 0;
    empty_queues();
  }

  // These two are as in PlainColours.

  SIMD_INLINE Vec3s backdrop(const Sight& sight, const Packet& packet) const {
    if (!is_over_sky_) return PlainColours().backdrop(sight, packet);
    const Channels bytes = load_colours(sight.scene.format, packet, frame_);
    return {byte_to_share(bytes.red), byte_to_share(bytes.green), byte_to_share(bytes.blue)};
  }

  SIMD_INLINE void of_solid(const Sight&, const HitCandidate& hit, const Packet&,
                            const Mask (&covered)[kSamples], Samples<kSamples>& samples) const {
    SolidSamples<kSamples>(hit, covered, samples.depth).pop_from(queue_of(hit), samples.colour);
  }

 private:
  using Room = WaitingRoom<kSamples>;
  using Seat = typename Room::Seat;

  static Room& this_threads_room() {
    thread_local const std::unique_ptr<Room> room(new Room);
    return *room;
  }

  SIMD_INLINE auto& queue_of(const HitCandidate& hit) const {
    return room_.queues[sight_.view.opaque.all.index_of(hit)];
  }

  void empty_queues() {
    for (const HitCandidate& hit : sight_.view.opaque.all) queue_of(hit).clear();
  }

  void paint(Seat& seat) {
    is_over_sky_ = seat.is_over_sky;
    find_colours</*kInMirror=*/false>(sight_, seat.packet, *this, seat.samples);
    store_colours(sight_.scene.format, seat.packet, mean_colour(seat.samples), frame_);
  }

  const Sight sight_;
  uint8_t* const frame_;
  Room& room_;
  int waiting_ = 0;
  bool is_over_sky_ = false;  // of the packet that is being painted
};
