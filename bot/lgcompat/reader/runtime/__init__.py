"""What a graph runs on: releases, savers with their serializers, providers and the Store."""
